"""Programs and files from every release keep working. record.py makes a release's folder."""
import json
import re
import shutil

import pytest

from compatibility.interface import LIBRARIES, c_interface, lost, whole_interface
from compatibility.stored import compile_host, contents, link_and_run
from support import BUILD, JITLAMP, ROOT, run

HERE = ROOT / "tests/compatibility"
RELEASES = sorted(path.parent for path in HERE.glob("*/interface.txt"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def abidiff(stored, library):
    run("abidiff", "--ignore-soname", "--no-added-syms", "--exported-interfaces-only",
        "--drop-private-types", "--suppressions", HERE / "grown.abignore",
        "--headers-dir2", ROOT / "include/jitlamp", stored, BUILD / f"{library}.so")


def is_of_this_major_version(release):
    soname, = re.findall(r"soname='(.*?)'", (release / "libjitlamp.abi").read_text())
    return f"[{soname}]" in run("readelf", "-d", BUILD / "libjitlamp.so")


def promised(release):
    return set((release / "interface.txt").read_text().splitlines())


def test_this_version_is_stored():
    assert HERE / run(JITLAMP, "--version").split()[1] in RELEASES


@each_release
@pytest.mark.parametrize("library", LIBRARIES)
def test_abidiff_finds_no_change(release, library):
    assert "<function-decl" in (release / f"{library}.abi").read_text()
    abidiff(release / f"{library}.abi", library)


@pytest.mark.parametrize("old, new, named", [
    ("jitlamp_jit_clear", "jitlamp_jit_reset", "jitlamp_jit_reset"),
    ("'JITLAMP_FRAME_LEAF' value='2'", "'JITLAMP_FRAME_LEAF' value='7'", "JITLAMP_FRAME_LEAF"),
    ("name='jitlamp_range' size-in-bits='128'", "name='jitlamp_range' size-in-bits='64'",
     "jitlamp_range")])
def test_abidiff_would_find_one(tmp_path, old, new, named):
    (tmp_path / "abi").write_text((RELEASES[0] / "libjitlamp.abi").read_text().replace(old, new))
    with pytest.raises(AssertionError, match=named):
        abidiff(tmp_path / "abi", "libjitlamp")


@each_release
def test_every_name_constant_and_option_is_still_there(release, tmp_path):
    assert lost(promised(release), whole_interface(tmp_path)) == []


@pytest.mark.parametrize("old, new, lines", [
    ("ANNOUNCE_EACH = 1 << 0", "ANNOUNCE_EACH = 1 << 9", ["JITLAMP_JIT_ANNOUNCE_EACH = 1"]),
    ("*dump_directory", "*directory", ["jitlamp_jit_options field 2: const char * dump_directory"]),
    ("} jitlamp_stretch;", "int more; } jitlamp_stretch;", ["sizeof(jitlamp_stretch) = 8"]),
    ("RANGES 1024u", "RANGES 512u", ["JITLAMP_MAX_RANGES = 1024"]),
    ("RANGES 1024u", "RANGES 2048u", []),
    ("} jitlamp_site_info;", "int more; } jitlamp_site_info;",
     ["jitlamp_site_info after 9 fields = 64"]),
    ("} jitlamp_jit_options;", "int more; } jitlamp_jit_options;", [])])
def test_a_change_to_a_header_would_show(tmp_path, old, new, lines):
    include = shutil.copytree(ROOT / "include", tmp_path / "include")
    for header in include.glob("jitlamp/*.h"):
        header.write_text(header.read_text().replace(old, new))
    assert lost(c_interface(tmp_path), c_interface(tmp_path, include)) == lines


@each_release
def test_its_files_open_whole(release):
    assert contents(release) == json.loads((release / "contents.json").read_text())


@each_release
def test_its_host_does_the_same_with_this_library(release, tmp_path):
    """As it was compiled then; or after a new major version, once it has been built again."""
    host = release / "host.s"
    if not is_of_this_major_version(release):
        with pytest.raises(AssertionError, match="undefined reference to .jitlamp__"):
            link_and_run(host, tmp_path)
        host = tmp_path / "host.s"
        compile_host(host)
    link_and_run(host, tmp_path)
    assert contents(tmp_path) == json.loads((release / "contents.json").read_text())
