"""A thread that is read without a stop has no known frame pointer. Its stack must be the one that
a stop gives, or the start of that one with the reason why it ends."""
import json
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import JITLAMP, run

SOURCE = r"""
#define _GNU_SOURCE
#include <pthread.h>
#include <sys/epoll.h>
#include <unistd.h>
#define KEPT __attribute__((noinline))
#define WAIT (epoll_wait(epoll_create1(0), (void *)room, 1, 1000000) + 1)
volatile int one = 1;
KEPT int small(void) { char room[100]; return WAIT; }
KEPT int large(void) { char room[12000]; return WAIT; }
KEPT int switched(void) {
    char room[100];
    switch (one) {
    case 0: return getpid() + 1;
    case 1: return WAIT;
    case 2: return getuid() + 2;
    case 3: return getgid() + 3;
    case 4: return getppid() + 4;
    case 5: return geteuid() + 5;
    }
    return 0;
}
KEPT int aligned(void) { _Alignas(64) char room[100]; return WAIT; }
KEPT int dynamic(void) { char room[100 * one]; return WAIT; }
KEPT __attribute__((cold)) void rarely(void) { one = 1; }
KEPT int cold(void) { char room[100]; if (one) { rarely(); return WAIT; } return getpid() + 1; }
void *start(void *function) { return (char *)0 + ((int (*)(void))function)() + 1; }
#define START(name) pthread_create(&thread, 0, start, name); pthread_setname_np(thread, #name);
int main(void) {
    pthread_t thread;
    START(small) START(large) START(switched) START(aligned) START(dynamic) START(cold)
    pause();
}
"""


def wait_for(process, file, is_ready):
    for _ in range(6000):
        texts = [path.read_text() for path in Path(f"/proc/{process.pid}/task").glob(f"*/{file}")]
        if len(texts) == 7 and all(map(is_ready, texts)):
            return
        time.sleep(0.01)
    raise AssertionError(texts)


def look(process):
    found = json.loads(subprocess.run([JITLAMP, "stack", "--json", str(process.pid)],
                                      stdout=subprocess.PIPE, timeout=120).stdout)
    return {thread["name"]: thread for thread in found["threads"]}


@pytest.mark.parametrize("compiler", ["gcc -O0", "gcc -O2", "gcc -O2 -s", "clang-19 -O2"])
def test_the_frame_pointer_follows_from_the_instructions(compiler, tmp_path):
    (tmp_path / "a.c").write_text(SOURCE)
    run(*compiler.split(), "-fno-omit-frame-pointer", "a.c", cwd=tmp_path)
    with subprocess.Popen([tmp_path / "a.out"]) as process:
        try:
            wait_for(process, "syscall", lambda text: text.split()[0] in ("232", "34"))
            unstopped = look(process)
            process.send_signal(signal.SIGSTOP)
            wait_for(process, "stat", lambda text: ") T " in text)
            stopped = look(process)
        finally:
            process.kill()
    for name, thread in unstopped.items():
        assert not stopped[name]["stopped"]
        if name in ("small", "large", "switched") or not thread["stopped"]:
            assert thread["frames"] == stopped[name]["frames"], name
            continue
        assert "read without a stop" in thread["stopped"]
        assert [frame["address"] for frame in thread["frames"]] == [
            frame["address"] for frame in stopped[name]["frames"][:2]]
