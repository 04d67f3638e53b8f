"""Cores as they arrive: alone, compressed, through a pipe, and without their files."""
import json
import os
import shutil
import subprocess

import pytest

from support import JITLAMP, run
from tools import debuginfod
from tools.crash.cores import gdb_core, kernel_core
from tools.crash.reports import HOST, names, report

COMPRESSORS = ["zstd", "xz", "lz4", "gzip"]


def crash(*arguments, status=0, **options):
    return json.loads(run(JITLAMP, "crash", "--json", *arguments, status=status, **options))


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    return kernel_core([HOST, "inlined"], tmp_path_factory.mktemp("core"))


def compressed(compressor, data):
    return subprocess.run([compressor, "-1", "-c"], input=data, stdout=subprocess.PIPE,
                          check=True).stdout


@pytest.mark.parametrize("dump", [kernel_core, gdb_core])
def test_the_core_names_its_program(dump, tmp_path):
    core = dump([HOST, "inlined"], tmp_path)
    assert crash(core) == report(HOST, core)


@pytest.mark.parametrize("compressor", COMPRESSORS)
def test_a_compressed_core_whatever_its_name(compressor, core, tmp_path):
    (tmp_path / "dump").write_bytes(compressed(compressor, core.read_bytes()))
    (tmp_path / "scratch").mkdir()
    assert crash(tmp_path / "dump", env={"TMPDIR": str(tmp_path / "scratch")}) == crash(core)
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize("compressor", COMPRESSORS)
def test_a_core_that_was_compressed_in_pieces(compressor, core, tmp_path):
    data = core.read_bytes()
    (tmp_path / "dump").write_bytes(b"".join(
        compressed(compressor, data[at:at + 100_000]) for at in range(0, len(data), 100_000)))
    assert crash(tmp_path / "dump") == crash(core)


@pytest.mark.parametrize("line", ['"$0" crash --json - < "$1"', 'cat "$1" | "$0" crash --json -',
                                  'zstd -c "$1" | "$0" crash --json "$2" -',
                                  '"$0" crash --json <(gzip -c "$1")'])
def test_standard_input_and_pipes(line, core):
    assert json.loads(run("bash", "-c", line, JITLAMP, core, HOST)) == crash(core)


@pytest.mark.parametrize("compressor", COMPRESSORS)
def test_compressed_data_that_is_cut_short_gives_what_came_before(compressor, core, tmp_path):
    """Random bytes at the end make the cut fall after the core's own."""
    data = compressed(compressor, core.read_bytes() + os.urandom(9 << 20))
    (tmp_path / "dump").write_bytes(data[:-100])
    found = crash(tmp_path / "dump", status=1)
    assert found["threads"] == crash(core)["threads"]
    assert f"cannot unpack all of {tmp_path}/dump" in found["missing"][0]


def test_what_cannot_be_unpacked(core, tmp_path):
    (tmp_path / "text.gz").write_bytes(compressed("gzip", b"no core"))
    (tmp_path / "core.gz").write_bytes(compressed("gzip", core.read_bytes()))
    assert "text.gz is not a core" in run(JITLAMP, "crash", tmp_path / "text.gz", status=2)
    assert "standard input is empty" in run(JITLAMP, "crash", "-", status=2)
    assert "is not a core" in run("sh", "-c", 'yes | "$0" crash -', JITLAMP, status=2)
    assert "set TMPDIR" in run(JITLAMP, "crash", tmp_path / "core.gz", status=2,
                               env={"TMPDIR": str(tmp_path / "absent")})


@pytest.fixture
def built(tmp_path):
    """A program and its library in bin/, and their core in dumps/."""
    directory = tmp_path / "bin"
    directory.mkdir()
    (tmp_path / "lib.c").write_text("int fault(int *p) {\n return *p; }\n")
    (tmp_path / "main.c").write_text("int fault(int *);\nint main(void) { return fault(0); }\n")
    run("gcc", "-g", "-shared", "../lib.c", "-o", "libfault.so", cwd=directory)
    run("gcc", "-g", "../main.c", "-L.", "-lfault", "-Wl,-rpath,$ORIGIN", "-o", "app",
        cwd=directory)
    return directory, kernel_core([directory / "app"], tmp_path / "dumps")


def test_files_that_were_sent_with_the_core(built):
    directory, core = built
    whole = crash(core)
    for file in list(directory.iterdir()):
        shutil.move(file, core.parent)
    assert crash(core) == whole == crash(core.name, cwd=core.parent)


def test_source_is_taken_from_the_sysroot_first(built, tmp_path):
    _, core = built
    copy = tmp_path / "root" / tmp_path.relative_to("/")
    shutil.copytree(tmp_path / "bin", copy / "bin")
    (copy / "lib.c").write_text("\nthe other machine's line\n")
    thread, = crash(core, "--source", "--sysroot", tmp_path / "root", status=1)["threads"]
    assert thread["frames"][0]["source"] == "the other machine's line"
    assert "return fault(0)" in thread["frames"][1]["source"]


def test_a_stripped_program_gets_one_warning_with_a_remedy(built, tmp_path):
    directory, core = built
    run("strip", directory / "app")
    warning, = (line for line in run(JITLAMP, "crash", core).splitlines() if "warning" in line)
    assert "install its debug package" in warning and "searched" not in warning
    assert f"searched {tmp_path}/" in run(JITLAMP, "crash", core, "--debug-file-directory",
                                          tmp_path, status=None)


def test_a_command_line_that_the_core_has_cut_is_marked(tmp_path):
    assert crash(kernel_core([HOST, "inlined", "0", "x" * 90], tmp_path))["command"][79:] == "..."


def test_a_program_that_was_rebuilt_is_not_believed(built):
    directory, core = built
    for place in (directory, core.parent):
        shutil.copy(HOST, place / "app")
    found = crash(core, status=1)
    assert names(found["threads"][0])[:2] == ["fault", None]
    assert "does not match the core" in found["missing"][0]
    assert "name it before the core" in found["missing"][0]


def test_missing_files_come_from_debuginfod(built, tmp_path):
    directory, core = built
    whole = crash(core)
    served = directory.rename(tmp_path / "served")
    assert "libfault.so" in crash(core, status=1)["missing"][1]
    with debuginfod.serving(served, tmp_path) as environment:
        assert crash(core, env=environment) == whole
