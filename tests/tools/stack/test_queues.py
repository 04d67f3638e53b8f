"""A thread that waits for a futex stays in its queue during a look, where that can be done."""
from support import run
from tools.stack.looks import Target, functions_of, look, statuses_of, thread_named

SOURCE = r"""
#define _GNU_SOURCE
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>
volatile int one = 1;
int word;
void *fixed(void *unused) { return (void *)syscall(SYS_futex, &word, FUTEX_WAIT, 0, 0) + 1; }
void *dynamic(void *unused) {
    int room[100 * one];
    room[0] = 0;
    return (void *)syscall(SYS_futex, room, FUTEX_WAIT, 0, 0) + 1;
}
#define START(name) pthread_create(&thread, 0, name, 0); pthread_setname_np(thread, #name);
int main(void) {
    pthread_t thread;
    START(fixed) START(dynamic)
    puts("ready");
    fflush(stdout);
    getchar();
    return syscall(SYS_futex, &word, FUTEX_WAKE, 1) != 1;
}
"""


def test_only_a_waiter_whose_stack_needs_its_registers_is_stopped(tmp_path):
    def sleeps():
        return {status["Name"]: status["voluntary_ctxt_switches"]
                for status in statuses_of(target.pid).values()}

    run("gcc", "-O2", "-g", "-xc", "-", "-o", tmp_path / "waiters", input=SOURCE)
    with Target(tmp_path / "waiters") as target:
        target.await_calls(3)
        before = sleeps()
        report = look(target.pid)
        for name in "fixed", "dynamic":
            assert {name, "start_thread"} <= set(functions_of(thread_named(report, name)))
        target.await_calls(3)
        assert sleeps()["fixed"] == before["fixed"] and sleeps()["dynamic"] != before["dynamic"]
        target.finish()
