"""Threads are copied in turn, so a coroutine that moves between them can be in two copies, from
different moments. A mixture of the two would give false frames."""
import pytest

from tools.crash.test_go import build
from tools.stack.looks import Target, functions_of, look

SOURCE = """
package main

import (
    "fmt"
    "runtime"
)

//go:noinline
func odd(n int) int {
    var room [7]int
    room[n%7] = even(n - 1)
    return room[3]
}

//go:noinline
func even(n int) int {
    if n <= 0 {
        sum := 0
        for at := 0; at < 3000; at++ {
            sum += at * at
        }
        runtime.Gosched()
        return sum
    }
    if n%3 == 0 {
        return even(n-2) + 1
    }
    return odd(n) + 1
}

func main() {
    runtime.GOMAXPROCS(4)
    for at := 0; at < 5; at++ {
        go func() {
            for turn := 0; ; turn++ {
                even(turn * 7 % 31)
            }
        }()
    }
    fmt.Println("ready")
    select {}
}
"""
CALLERS = {"main.odd": {"main.even"}, "main.even": {"main.odd", "main.even", "main.main.func1"}}


def test_goroutines_that_keep_changing_threads(tmp_path):
    with Target(build("go", tmp_path, {"m.go": SOURCE})) as target:
        threads = [thread for _ in range(100)
                   for thread in look(target.pid, status=None)["threads"]
                   if (functions_of(thread) or [None])[0] in CALLERS]
    assert threads
    for thread in threads:
        functions = functions_of(thread)
        assert not thread["stopped"], thread
        assert all(caller in CALLERS.get(callee, {caller})
                   for callee, caller in zip(functions, functions[1:])), functions


SWITCHING = """
package main

import (
    "os"
    "runtime"
    "time"
)

//go:noinline
func work() {
    switch os.Args[1] {
    case "clock":
        time.Now()
    case "runtime":
        runtime.Stack(make([]byte, 4096), false)
    default:
        inC()
    }
}

//go:noinline
func left() { work() }

//go:noinline
func right() { work() }

func main() {
    runtime.GOMAXPROCS(2)
    go func() { for { left() } }()
    go func() { for { right() } }()
    go func() { for { left() } }()
    os.Stdout.WriteString("ready\\n")
    select {}
}
"""
WITHOUT_C = "package main\nfunc inC() {}\n"
WITH_C = """package main
// void in_c(void);
import "C"
func inC() { C.in_c() }
"""
STARTS = {"main.left": {"main.main.func1", "main.main.func3"}, "main.right": {"main.main.func2"}}


@pytest.mark.parametrize("mode, switch, in_c", [
    ("clock", "time.now", None), ("runtime", "runtime.systemstack.abi0", None),
    ("c", "runtime.asmcgocall.abi0", "for (;;);"),
    ("c", "runtime.asmcgocall.abi0",
     "epoll_wait(epoll_create(1), &(struct epoll_event){0}, 1, 1000000);")],
    ids=["clock", "runtime", "busy in C", "unstopped in C"])
def test_a_system_stack_leads_to_its_own_goroutine(mode, switch, in_c, tmp_path):
    sources = {"m.go": SWITCHING, "c.go": WITH_C if in_c else WITHOUT_C}
    if in_c:
        sources["c.c"] = f"#include <sys/epoll.h>\nvoid in_c(void) {{ {in_c} }}\n"
    crossings = 0
    with Target(build("go", tmp_path, sources), mode) as target:
        for _ in range(300):
            for thread in look(target.pid, status=None)["threads"]:
                functions = functions_of(thread)
                if "main.work" in functions:
                    side, start, end = functions[functions.index("main.work") + 1:]
                    assert start in STARTS[side] and end == "runtime.goexit.abi0", functions
                    crossings += switch in functions[1:]
            if crossings >= 10:
                break
    assert crossings >= 10
