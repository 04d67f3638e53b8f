"""Threads with one stack are shown together, and the rare stacks first."""
import re

import pytest

from support import JITLAMP, run
from tools.crash.cores import gdb_core, kernel_core
from tools.crash.reports import report, text

SOURCE = r"""
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
void park(void) {
    for (;;) pause();
}
void *many(void *none) { park(); }
void *few(void *none) { park(); }
int is_asleep(void) {
    return !system("test $(cat /proc/$PPID/task/*/syscall | grep -c '^34 ') = 43");
}
void *faulty(void *none) {
    while (!is_asleep());
    abort();
}
int main(void) {
    pthread_t thread;
    pthread_setname_np(pthread_self(), "the \033main");
    for (int at = 0; at < 42; at++)
        pthread_create(&thread, 0, at == 7 || at == 30 ? few : many, 0);
    pthread_create(&thread, 0, faulty, 0);
    park();
}
"""


@pytest.mark.parametrize("dump", [kernel_core, gdb_core])
def test_groups(dump, tmp_path):
    (tmp_path / "a.c").write_text(SOURCE)
    run("gcc", "-g", "a.c", cwd=tmp_path)
    program = tmp_path / "a.out"
    core = dump([program], tmp_path)
    found = report(program, core)
    groups = {}
    for thread in found["threads"]:
        function, = {"faulty", "main", "few", "many"} & {f["function"] for f in thread["frames"]}
        groups.setdefault((thread["group"], function), []).append(thread["id"])
        is_named = dump is kernel_core and function == "main"
        assert thread["name"] == (r"the \x1bmain" if is_named else None)
        pointers = [int(frame["stack_pointer"], 16) for frame in thread["frames"]]
        assert pointers == sorted(pointers) and pointers[0] < pointers[-1]
    assert [(*key, len(groups[key])) for key in sorted(groups)] == [
        (0, "faulty", 1), (1, "main", 1), (2, "few", 2), (3, "many", 40)]

    output = text(program, core)
    headings = re.findall(r"(?ms)^(?:Thread|\d+ threads:) (.*?)\n  #0", output)
    listed = [[number for first, last in re.findall(r"(?<![\w\\])(\d+)(?:-(\d+))?", heading)
               for number in range(int(first), int(last or first) + 1)] for heading in headings]
    assert listed == [sorted(groups[key]) for key in sorted(groups)]
    assert headings[0].endswith("which got the signal") and output.count(" many ") == 1
    assert (r'"the \x1bmain"' in headings[1]) == (dump is kernel_core)


def test_a_short_report_with_every_cause_from_a_compressed_core_alone(tmp_path):
    (tmp_path / "a.cc").write_text(r"""
        #include <barrier>
        #include <cstdlib>
        #include <mutex>
        #include <stdexcept>
        #include <thread>
        #include <unistd.h>
        std::mutex accounts, ledger;
        std::barrier met(3);
        void both(std::mutex *first, std::mutex *second) {
            first->lock();
            met.arrive_and_wait();
            second->lock();
        }
        int main() {
            for (int at = 0; at < 64; at++) std::thread(pause).detach();
            std::thread(both, &accounts, &ledger).detach();
            std::thread(both, &ledger, &accounts).detach();
            met.arrive_and_wait();
            while (system("test $(cat /proc/$PPID/task/*/syscall | "
                          "grep -cE '^(34 |202 0x[0-9a-f]* 0x80 0x2 )') = 66"));
            throw std::runtime_error("no price for sku-42");
        }""")
    run("g++", "-std=c++20", "-g", "-O1", "a.cc", cwd=tmp_path)
    run("zstd", kernel_core([tmp_path / "a.out"], tmp_path), "-o", tmp_path / "packed")
    output = run(JITLAMP, "crash", tmp_path / "packed", status=1)
    assert "std::runtime_error: no price for sku-42" in output and "\n64 threads: " in output
    assert re.search(r"deadlock of 2 threads, unless .*:(\n.* (accounts|ledger), held by .*){2}",
                     output)
    assert len(output.splitlines()) < 100


def test_a_run_of_guessed_frames_is_marked_once(tmp_path):
    """The code keeps a frame pointer, and calls itself five times before it calls `fault`."""
    (tmp_path / "a.c").write_text(r"""
        #include <string.h>
        #include <sys/mman.h>
        void fault(void) { *(volatile int *)8 = 1; }
        int main(void) {
            void *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            memcpy(code, "\x55\x48\x89\xe5\xff\xce\x74\x07\xe8\xf3\xff\xff\xff\xc9\xc3"
                         "\xff\xd7\xc9\xc3", 19);
            ((void (*)(void *, int))code)(fault, 6);
        }""")
    run("gcc", "-g", "a.c", cwd=tmp_path)
    output = text(tmp_path / "a.out", kernel_core([tmp_path / "a.out"], tmp_path), status=1)
    assert output.count("a guess") == 1
    assert re.search(r"#6 .*\n  \.\.\. from #1 on by the frame pointer.*\n  #7 .* main ", output)
