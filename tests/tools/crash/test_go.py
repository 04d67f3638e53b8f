"""Go's default builds. tests/current runs these again with a current Go."""
import json
import random
import re
import shutil
import subprocess

import pytest

from support import BUILD, JITLAMP, run
from tools.crash.cores import dumped_in, run_to_death
from tools.crash.reports import text

PURE = """package main

import (
    "os"
    "runtime"
    "runtime/debug"
    "sync"
    "time"
)

//go:noinline
func nothing() *int { return nil }

func inlined(p *int) int {
    return *p + 1 // fault
}

//go:noinline
func outer() int {
    p := nothing()
    return inlined(p) * 3 // outer
}

//go:noinline
func endless(n int) int {
    return endless(n+1) + 1
}

//go:noinline
func spin() { nothing() }

func main() {
    for i := 0; i < 3; i++ {
        go func() {
            runtime.LockOSThread()
            time.Sleep(time.Hour)
        }()
    }
    go func() { // A panic preempts it, often in a prologue, which leaves morestack outermost.
        runtime.LockOSThread()
        for {
            spin()
        }
    }()
    time.Sleep(time.Millisecond)
    runtime.GC()
    switch os.Args[1] {
    case "nil":
        println(outer()) // main
    case "overflow":
        debug.SetMaxStack(64 << 10)
        println(endless(0))
    case "fatal":
        new(sync.Mutex).Unlock()
    }
}
"""
WITH_C = """package main

// void enter_c(void);
import "C"
import (
    "os"
    "sync"
)

//go:noinline
func deepen(n int) int {
    if n == 0 {
        return 0
    }
    return deepen(n-1) + 1
}

//export callback
func callback() {
    deepen(5000) // which moves the goroutine's stack
    if len(os.Args) > 1 {
        panic("in a callback")
    }
    new(sync.Mutex).Unlock()
}

func main() { C.enter_c() }
"""
C_PART = """void callback(void);
__attribute__((noinline)) void in_c(void) { callback(); __asm__ volatile(""); }
void enter_c(void) { in_c(); __asm__ volatile(""); }
"""
OUTERMOST = {"runtime.goexit.abi0", "runtime.mstart.abi0", "runtime.mcall",
             "runtime.morestack.abi0"}


@pytest.fixture(scope="module")
def go():
    return "go"


def build(go, directory, sources, *flags):
    for name, source in {"go.mod": "module m\ngo 1.19\n", **sources}.items():
        (directory / name).write_text(source)
    run(go, "build", "-buildvcs=false", *flags, cwd=directory, timeout=600,
        env={"GOCACHE": str(BUILD / "tests/go-cache"), "GOTOOLCHAIN": "local", "GOPROXY": "off",
             "CC": "gcc", "CGO_ENABLED": str(int("c.c" in sources))})
    return directory / "m"


@pytest.fixture(scope="module")
def program(go, tmp_path_factory):
    return build(go, tmp_path_factory.mktemp("go"), {"m.go": PURE})


def crash(program, directory, *arguments):
    """The core, and the goroutine's stack as the runtime prints it."""
    output = run_to_death([program, *arguments], directory, {"GOTRACEBACK": "crash"})
    return dumped_in(directory, output), output


def failed_stack(program, core):
    """A thread that happens to be between two stacks cannot be followed, and must say so."""
    result = subprocess.run([JITLAMP, "crash", "--json", "--frames=0", program, core], timeout=120,
                            capture_output=True)
    assert result.returncode in (0, 1), result.stderr
    threads = json.loads(result.stdout)["threads"]
    for thread in threads:
        functions = [frame["function"] for frame in thread["frames"]]
        if thread["stopped"]:
            assert "unknown" in thread["stopped"], thread
            assert thread["frames"][-1]["file"].endswith(".s"), thread
        else:
            assert functions[-1] in OUTERMOST or "clone" in functions[-1], functions
    assert sum(not thread["stopped"] for thread in threads) >= 2
    stack, = [thread["frames"] for thread in threads
              if any(frame["function"] == "main.main" for frame in thread["frames"])]
    assert "frame pointer" not in [frame["unwound_by"] for frame in stack]
    return stack


def functions_of(stack):
    return " ".join(frame["function"] or "?" for frame in stack)


def line_of(mark):
    return PURE[:PURE.index(f"// {mark}")].count("\n") + 1


def test_a_fault_has_its_lines_and_inlined_calls(program, tmp_path):
    core, output = crash(program, tmp_path, "nil")
    stack = failed_stack(program, core)
    ours = [(frame["function"], frame["line"]) for frame in stack
            if (frame["function"] or "").startswith("main.")]
    assert ours == [("main.inlined", line_of("fault")), ("main.outer", line_of("outer")),
                    ("main.main", line_of("main"))]
    assert ours == [(name, int(line)) for name, line in
                    re.findall(r"(?m)^(main\.\w+)\(.*\n\t\S+m\.go:(\d+)", output)][:3]
    assert functions_of(stack).endswith("main.main runtime.main runtime.goexit.abi0")


def test_the_system_stack_leads_back_to_its_goroutine(program, tmp_path):
    core, output = crash(program, tmp_path, "fatal")
    assert "unlock of unlocked mutex" in output
    found = functions_of(failed_stack(program, core))
    assert re.search(r"runtime.systemstack.abi0 runtime.fatalthrow .*Unlock main.main runtime.main",
                     found), found


def test_an_overflow_shows_the_recursion(program, tmp_path):
    core, _ = crash(program, tmp_path, "overflow")
    found = functions_of(failed_stack(program, core))
    assert re.search(r"runtime.newstack runtime.morestack.abi0( main.endless){1000,} main.main",
                     found), found[:1000]


def test_calls_into_c_and_back(go, tmp_path):
    program = build(go, tmp_path, {"m.go": WITH_C, "c.c": C_PART})
    found = functions_of(failed_stack(program, crash(program, tmp_path / "fatal")[0]))
    assert re.search(r"main.callback .* runtime.cgocallback.abi0 crosscall2 callback in_c enter_c "
                     r"runtime.asmcgocall.abi0 runtime.cgocall .*main.main runtime.main",
                     found), found
    # A panic has let the runtime write over the frames of C.
    found = functions_of(failed_stack(program, crash(program, tmp_path / "panic", "panic")[0]))
    assert re.search(r"main.callback .* runtime.cgocallback.abi0 runtime.systemstack_switch.abi0 "
                     r"runtime.cgocall .*main.main runtime.main", found), found


@pytest.mark.parametrize("how", ["nil", "fatal", "overflow"])
def test_a_stripped_program_has_the_same_stack(go, how, tmp_path):
    def stack_of(name, *flags):
        (tmp_path / name).mkdir()
        program = build(go, tmp_path / name, {"m.go": PURE}, *flags)
        core, _ = crash(program, tmp_path / name, how)
        result = subprocess.run([JITLAMP, "crash", "--json", "--frames=0", program, core],
                                timeout=120, capture_output=True)
        thread, = [thread for thread in json.loads(result.stdout)["threads"]
                   if "main.main" in functions_of(thread["frames"]).split()]
        assert not thread["stopped"]
        frames = [(frame["function"].removesuffix(".abi0"), frame["file"].split("/")[-1],
                   frame["line"], frame["inlined"])
                  for frame in thread["frames"] if frame["function"] and frame["file"]]
        # How the runtime goes about dying, and where a recursion ends, differ between runs.
        return {frame for frame in frames if frame[0].startswith("main.")}, frames[-3:]

    assert stack_of("stripped", "-ldflags=-s -w") == stack_of("whole")


def test_a_damaged_table_costs_only_names(go, tmp_path):
    program = build(go, tmp_path, {"m.go": PURE}, "-ldflags=-s -w")
    core, _ = crash(program, tmp_path, "nil")
    start, size = (int(field, 16) for field in re.search(
        r"\.gopclntab +\w+ +\w+ (\w+) (\w+)", run("readelf", "-SW", program)).groups())
    whole, chance = program.read_bytes(), random.Random(1)
    for reach, count in [(72, 1), (size, 300), (size, 30_000)] * 8:
        data = bytearray(whole)
        for _ in range(count):
            data[start + chance.randrange(reach)] = chance.randrange(256)
        program.write_bytes(data)
        result = subprocess.run([JITLAMP, "crash", program, core], timeout=120, capture_output=True)
        assert result.returncode in (0, 1) and b"SIGABRT" in result.stdout, result.stderr


def test_another_build_is_refused(program, tmp_path):
    core, _ = crash(program, tmp_path, "nil")
    other = shutil.copy(program, tmp_path / "other")
    data = other.read_bytes()
    at = data.index(b"Go\0\0") + 4
    other.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1:])
    assert "does not match" in text(other, core, status=2)
