"""The portable command, alone in a root that has only libc, and with the system's debuggers."""
import bz2
import gzip
import lzma
import os
import re
import shutil
from pathlib import Path

import pytest

from packages.drive import check_main_job, copy_examples, needed_by
from support import BUILD, JITLAMP, ROOT, run

PORTABLE = BUILD / "portable/jitlamp"
SHORTEST = BUILD / "examples/shortest"
INSIDE = "unshare --root=. /jitlamp"


@pytest.fixture
def root(tmp_path):
    """It has no /proc, /tmp or home until a test makes one."""
    libc = re.findall(r"/\S+", run("ldd", "/bin/true"))
    for path in {*libc, *map(os.path.realpath, libc)}:
        (tmp_path / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, tmp_path / path[1:])
    shutil.copy(PORTABLE, tmp_path)
    copy_examples(tmp_path)
    return tmp_path


def with_own_mounts(directory, script, env=None, **options):
    return run("unshare", "--map-root-user", "--mount", "sh", "-ec", script, cwd=directory,
               env={"HOME": "/missing", "XDG_CACHE_HOME": "", "TMPDIR": "", **(env or {})},
               **options)


def test_it_links_only_libc():
    assert needed_by(PORTABLE) == {"libc.so.6"}


def test_the_main_jobs_need_only_libc(root):
    output = with_own_mounts(
        root, f"mkdir proc; mount --rbind /proc proc; '{ROOT}/scripts/main-jobs' {INSIDE}")
    assert output.endswith("The main jobs work.\n")


def test_every_compression_is_built_in(root):
    run("./leaky", 100, "heap", cwd=root)
    plain = (root / "heap").read_bytes()
    for module in (bz2, gzip, lzma):
        (root / f"heap.{module.__name__}").write_bytes(module.compress(plain))
    for program in ("lz4", "zstd"):
        run("sh", "-c", f"{program} <heap >heap.{program}", cwd=root)
    expected = run(JITLAMP, "heap", "top", "heap", cwd=root)
    for kind in ("bz2", "gzip", "lzma", "lz4", "zstd"):
        assert with_own_mounts(root, f"cp heap.{kind} heap; {INSIDE} heap top heap") == expected


@pytest.mark.parametrize("mounts", [
    "mkdir proc tmp; mount --rbind /proc proc; mount -t tmpfs -o noexec none tmp", "mkdir tmp"],
    ids=["noexec /tmp", "no /proc"])
def test_it_decodes_and_prints_instructions_and_leaves_no_file(root, mounts):
    for name, factor in (("a.o", 3), ("b.o", 7)):
        run("cc", "-O2", "-c", "-xc", "-", "-o", root / name,
            input=f"int f(int x) {{ return x * {factor}; }}")
    expected = run(JITLAMP, "same-code", "a.o", "b.o", cwd=root, status=1)
    assert "lea" in expected
    script = f"{mounts}; {INSIDE} same-code a.o b.o || ls -A tmp"
    assert with_own_mounts(root, script) == expected


def test_it_says_what_to_do_if_it_cannot_load_its_decoder(root):
    output = with_own_mounts(
        root, f"mkdir tmp; mount -t tmpfs -o noexec none tmp; {INSIDE} check-unwind toy", status=2)
    assert "cannot load its copy of Zydis" in output and "mount /proc, or set TMPDIR" in output


def test_it_uses_libdebuginfod_or_says_that_it_is_missing(root):
    run("strip", "--strip-debug", "-o", root / "stripped", root / "toy")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", root / "toy"))[1]
    (root / "server/buildid" / build_id).mkdir(parents=True)
    shutil.copy(root / "toy", root / "server/buildid" / build_id / "debuginfo")
    env = {"DEBUGINFOD_URLS": f"file://{root}/server", "DEBUGINFOD_CACHE_PATH": f"{root}/fetched"}
    run("sh", "-c", "ulimit -c unlimited; ./stripped crash.toy", cwd=root, status=None)
    for command in ("symbolize -e stripped main", "crash stripped core*"):
        output = with_own_mounts(root, f"{INSIDE} {command}", env)
        assert output.count("DEBUGINFOD_URLS is set, but no server was asked") == 1
        assert "install libdebuginfod1" in output and "main.c:" not in output
    assert "main.c:" in with_own_mounts(root, "./jitlamp symbolize -e stripped main", env)


@pytest.mark.parametrize("name", ["addr2line", "llvm-symbolizer"])
@pytest.mark.parametrize("make", ["cp", "ln -s"])
def test_a_copy_or_a_link_is_a_drop_in(root, name, make):
    address = re.search(r"(\w+) T main", run("nm", root / "toy"))[1]
    output = with_own_mounts(
        root, f"{make} jitlamp {name}; unshare --root=. /{name} -fe toy 0x{address}")
    assert re.match(r"main\n.*main\.c:\d+", output), output


def test_gdb_needs_no_home_and_no_file_beside_the_command(root):
    check_main_job(SHORTEST, root / "jitlamp", env={"HOME": "/missing", "XDG_CACHE_HOME": ""})


def test_lldb_too(root):
    output = run(root / "jitlamp", "lldb", "-x", "-b", "-o", "b answer", "-o", "run", SHORTEST,
                 env={"HOME": "/missing", "XDG_CACHE_HOME": ""})
    assert re.search(r"(?s)stop reason = breakpoint.*answer at script\.js:42", output), output


def test_the_second_gdb_finds_the_extension_and_the_program_does_not(tmp_path):
    """A second gdb that fails to start counts as a yes, so a no shows that it ran."""
    (tmp_path / "ask.py").write_text(
        "from types import SimpleNamespace\n"
        "from jitlamp_debugger.in_gdb.second_gdb import Matcher\n"
        f"print('found:', Matcher()._ask(open('{SHORTEST}', 'rb').read(),\n"
        "                               [SimpleNamespace(location='absent', line=0)]))\n")
    output = run(PORTABLE, "gdb", "-nx", "-batch", "-x", tmp_path / "ask.py", "-ex", "run",
                 "--args", "/bin/ls", "-l", "/proc/self/fd")
    assert "found: False" in output and "0 -> /dev/null" in output and "memfd" not in output


def test_the_licences_are_the_packages_own():
    text = run(PORTABLE, "--licences")
    assert text.startswith((ROOT / "LICENSE").read_text())
    for package in ("libarchive-dev", "libbz2-dev", "libdeflate-dev", "libiberty-dev",
                    "libjansson-dev", "liblz4-dev", "liblzma-dev", "libxxhash-dev", "libzstd-dev",
                    "libzydis4.0", "zlib1g-dev"):
        assert Path(f"/usr/share/doc/{package}/copyright").read_text() in text, package
    for name in ("Apache-2.0", "GPL-2", "LGPL-2.1"):
        assert Path("/usr/share/common-licenses", name).read_text() in text, name
    installed = run(JITLAMP, "--licences")
    assert "==== libiberty.a" in installed and "==== libarchive.a" not in installed
