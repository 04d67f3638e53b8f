"""Threads are copied in turn, so a coroutine that moves between them can be in two copies, from
different moments. A mixture of the two would give false frames."""
from support import run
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
    (tmp_path / "main.go").write_text(SOURCE)
    run("go", "build", "main.go", cwd=tmp_path, timeout=600,
        env={"GOCACHE": str(tmp_path / "cache")})
    with Target(tmp_path / "main") as target:
        threads = [thread for _ in range(100)
                   for thread in look(target.pid, status=None)["threads"]
                   if (functions_of(thread) or [None])[0] in CALLERS]
    assert threads
    for thread in threads:
        functions = functions_of(thread)
        assert not thread["stopped"], thread
        assert all(caller in CALLERS.get(callee, {caller})
                   for callee, caller in zip(functions, functions[1:])), functions
