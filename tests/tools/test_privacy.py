"""Every file that a command or a module writes is for its owner alone, whatever the umask.

Traces, heaps and caches hold a program's strings. The one exception is a rewritten program, which
has the mode of its original."""
import stat
from pathlib import Path

import pytest

from adapters.lua.drive import LUA, LUAJIT, SNAPSHOT
from adapters.python.snapshots import ENVIRONMENT, PYTHON
from support import BUILD, JITLAMP, ROOT, run
from tracing.drive import HOST

TOY = [BUILD / "examples/toy", ROOT / "examples/toy/crash.toy"]


@pytest.fixture
def writes(tmp_path):
    """Runs a command with no umask, and returns the modes of what is new, by name."""
    def run_command(*command, env=None, status=0):
        before = set(tmp_path.rglob("*"))
        run(*command, cwd=tmp_path, umask=0, status=status, env={
            "HOME": str(tmp_path), "TMPDIR": str(tmp_path),
            "XDG_CACHE_HOME": str(tmp_path / "cache"), **(env or {})})
        return {str(path.relative_to(tmp_path)): stat.S_IMODE(path.stat().st_mode)
                for path in set(tmp_path.rglob("*")) - before}
    return run_command


def assert_private(modes, fewest=1):
    assert len(modes) >= fewest and set(modes.values()) <= {0o600, 0o700}, modes


def test_traces_and_their_exports(writes):
    assert_private(writes(HOST, "leave_at_once", 1000, env={
        "JITLAMP_TRACE": "*", "JITLAMP_TRACE_FILE": "rings", "JITLAMP_TRACE_STREAM": "stream",
        "JITLAMP_TRACE_OPTIONS": "rotate=24K", "JITLAMP_TRACE_TRIGGERS": "snap@*"}), fewest=5)
    assert_private(writes(JITLAMP, "trace", "record", "-o", "t", "--", HOST, "ticks"))
    assert_private(writes(JITLAMP, "trace", "export", "t", "-o", "t.json"))
    assert_private(writes(JITLAMP, "trace", "export", "t", "--ctf", "-o", "ctf"), fewest=3)


def test_an_export_does_not_inherit_the_mode_of_the_file_that_it_replaces(writes, tmp_path):
    writes("touch", "t.json")
    writes(JITLAMP, "trace", "record", "-o", "t", "--", HOST, "ticks")
    writes(JITLAMP, "trace", "export", "t", "-o", "t.json")
    assert stat.S_IMODE((tmp_path / "t.json").stat().st_mode) == 0o600


@pytest.mark.parametrize("lua", [LUA, LUAJIT], ids=str)
def test_snapshots_from_lua_and_what_is_made_of_them(writes, lua):
    assert_private(writes(lua.program, "-e", SNAPSHOT, env=lua.environment()))
    assert_private(writes(JITLAMP, "heap", "report", "heap", "-o", "page.html"))
    assert_private(writes(JITLAMP, "heap", "shrink", "heap", "-o", "small"))


def test_snapshots_from_python(writes):
    assert_private(writes(PYTHON, "-c", "import jitlamp; jitlamp.heap_snapshot('heap')",
                          env=ENVIRONMENT))


@pytest.mark.parametrize("options", [[], ["--fork"]], ids=str)
def test_snapshots_from_c(writes, options):
    assert_private(writes(BUILD / "examples/heap/leaky", *options, 10, "heap"))


def test_perf_maps_and_jitdumps(writes):
    modes = writes(TOY[0], "--perf-map", "--perf-dump", TOY[1], status=None)
    dump, = (name for name in modes if name.endswith(".dump"))
    perf_map = Path(f"/tmp/perf-{dump[4:-5]}.map")
    modes["map"] = stat.S_IMODE(perf_map.stat().st_mode)
    perf_map.unlink()
    assert_private(modes, fewest=2)


def test_profiles(writes):
    assert_private(writes(JITLAMP, "profile", "-o", "p.html", "-o", "p.folded", "-o", "p.pb.gz",
                          "--", "true"), fewest=3)


@pytest.fixture
def program(tmp_path):
    run("cc", "-g", "-xc", "-", "-o", tmp_path / "program", input="int main(void) {}")
    return tmp_path / "program"


@pytest.mark.parametrize("options", [[], ["--gdb-cache"], ["--lldb-cache"]], ids=str)
def test_caches(writes, program, options):
    assert_private(writes(JITLAMP, "index", program, *options), fewest=3)


@pytest.mark.parametrize("mode", [0o700, 0o751])
def test_a_rewritten_program_has_its_originals_mode(writes, program, mode):
    program.chmod(mode)
    assert writes(JITLAMP, "index", program, "--gdb-index", "-o", "copy") == {"copy": mode}


def test_a_debuggers_temporary_files(writes):
    """They are gone when it ends, so it keeps a copy of them first."""
    modes = writes(JITLAMP, "gdb", "-batch", "-nx", "-ex", "run", "-ex", "bt", "-ex",
                   "shell cp -a $TMPDIR/jitlamp-* kept", "--args", *TOY)
    assert modes["kept"] == 0o700 and any(name.startswith("kept/") for name in modes)
