"""Who waits for which lock, and deadlocks, in cores and in live processes."""
import contextlib
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import JITLAMP, run
from tools.crash.causes import NO_DEBUG_FILES, builder, json_from, read
from tools.crash.cores import GDB, dumped_in, kernel_core, run_to_death
from tools.crash.reports import report, text
from tools.stack.looks import wait_until

PLAIN = "gcc -O1 -g -pthread"
IN_NAMESPACE = ["unshare", "--user", "--map-root-user", "--pid", "--mount-proc", "--kill-child"]
PAIRS = ["normal", "recursive", "checking", "adaptive", "inheriting", "robust"]

# For each thread: the kind of lock, its name, the state of its owner, and the owner.
STUCK = {
    **{f"{name}0": ("mutex", f"{name}+SIZE", "thread", f"{name}1") for name in PAIRS},
    **{f"{name}1": ("mutex", name, "thread", f"{name}0") for name in PAIRS},
    "bystander": ("mutex", "normal", "thread", "normal0"),
    "own": ("mutex", "own", "thread", "own"),
    "own_inheriting": ("mutex", "own_inheriting", "thread", "own_inheriting"),
    "abandoned": ("mutex", "abandoned", "gone", "leaver"),
    "abandoned_inheriting": ("mutex", "abandoned_inheriting", "gone", "inheriting_leaver"),
    "joiner": ("join", None, "thread", "joined"),
    "joined": ("mutex", "joined", "thread", "joiner"),
    "writer": ("mutex", "beside_rwlock", "thread", "reader"),
    "reader": ("read lock", "written", "thread", "writer"),
    "second_writer": ("write lock", "written", "thread", "writer"),
    "stream_holder": ("mutex", "beside_stream", "thread", "printer"),
    "printer": ("stream lock", "stdout", "thread", "stream_holder"),
    "loader_holder": ("mutex", "beside_loader", "thread", "loader_waiter"),
    "loader_waiter": ("loader lock", None, "thread", "loader_holder")}
CYCLES = [{f"{name}0", f"{name}1"} for name in PAIRS] + [
    {"own"}, {"own_inheriting"}, {"abandoned"}, {"abandoned_inheriting"}, {"joiner", "joined"},
    {"writer", "reader"}, {"stream_holder", "printer"}, {"loader_holder", "loader_waiter"}]
# Those whose locks only their owners can release.
CERTAIN = ["abandoned_inheriting", "checking0", "inheriting0", "own_inheriting", "recursive0",
           "robust0"]
CONDITION = "unless another thread releases a lock for its holder"
CALM = {
    "timed0": ("mutex", "timed+SIZE", "thread", "timed1"),
    "timed1": ("mutex", "timed", "thread", "timed0"),
    "slow": ("mutex", "slow", "thread", "slow_holder"),
    "heap": ("mutex", None, "thread", "heap_holder"),
    "shared": ("mutex", "shared", "elsewhere", "sharer"),
    "behind_readers": ("write lock", "read_only", "readers", None)}
EXPECTED = {"stuck": (STUCK, CYCLES), "calm": (CALM, [])}


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    return builder(tmp_path_factory, "locking.c")


def labels_in(output):
    return {int(id): label for label, id in re.findall(r"(?m)^(\w+) (\d+)$", output)}


def summary(found, labels):
    waits = {}
    for thread in found["threads"]:
        wait = thread["waits_for"]
        if wait:
            name = wait["name"] and re.sub(r"\+4[08]$", "+SIZE", wait["name"])
            waits[labels[thread["id"]]] = (
                wait["kind"], None if wait["kind"] == "loader lock" else name, wait["held_by"],
                labels.get(wait["owner"]))
            assert wait["timed"] == labels[thread["id"]].startswith("timed")
    return waits, sorted(sorted(labels[id] for id in cycle) for cycle in found["deadlocks"])


def expected(scene):
    waits, cycles = EXPECTED[scene]
    return waits, sorted(map(sorted, cycles))


@contextlib.contextmanager
def running(*command):
    """Gives the process's id and its threads' labels, by their ids as we see them."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            labels = labels_in("".join(iter(lambda: child.stdout.readline() or "ready\n",
                                            "ready\n")))
            id = child.pid
            if command[0] == "unshare":
                id = int(Path(f"/proc/{id}/task/{id}/children").read_text())
                for task in Path(f"/proc/{id}/task").iterdir():
                    own = re.search(r"NSpid:.*\t(\d+)\n", (task / "status").read_text())[1]
                    labels[int(task.name)] = labels.get(int(own))
            yield id, labels
        finally:
            child.kill()


def look(id, *options, status=None):
    return json_from("stack", id, *options, statuses=(0, 1) if status is None else [status])


@pytest.mark.parametrize("scene", EXPECTED)
@pytest.mark.parametrize("command", [PLAIN, f"{PLAIN} -static"])
def test_in_a_core(build, command, scene, tmp_path):
    program = build(command)
    labels = labels_in(run_to_death([program, scene, "abort"], tmp_path))
    for options in ([], NO_DEBUG_FILES):
        found = report(program, dumped_in(tmp_path), *options, status=int(scene == "stuck"))
        assert summary(found, labels) == expected(scene)
        assert sorted(min(labels[id] for id in cycle) for cycle in found["certain_deadlocks"]) == (
            CERTAIN if scene == "stuck" else [])


def test_with_no_names_at_all(build, tmp_path):
    """A rwlock, and a mutex whose owner is not there, are known only by their functions."""
    program = build(f"{PLAIN} -static -s")
    for scene in EXPECTED:
        labels = labels_in(run_to_death([program, scene, "abort"], tmp_path / scene))
        waits, cycles = summary(read(program, dumped_in(tmp_path / scene)), labels)
        assert {label: wait[2:] for label, wait in waits.items()} == {
            label: wait[2:] for label, wait in EXPECTED[scene][0].items()
            if wait[0] not in ("read lock", "write lock") and wait[2] == "thread"}
        assert cycles == [cycle for cycle in expected(scene)[1]
                          if not cycle[0].startswith(("reader", "abandoned"))]


@pytest.mark.parametrize("scene", EXPECTED)
@pytest.mark.parametrize("prefix", [[], IN_NAMESPACE], ids=["beside", "in a namespace"])
def test_in_a_live_process_and_its_gcore(build, prefix, scene, tmp_path):
    program = build(PLAIN)
    with running(*prefix, program, scene) as (id, labels):
        # The first look turns each timed wait into restart_syscall.
        for options in ([], NO_DEBUG_FILES):
            assert summary(look(id, *options, status=int(scene == "stuck")),
                           labels) == expected(scene)
        run(*GDB, "-iex", "set debug-file-directory", "-p", id, "-ex", f"gcore {tmp_path}/core")
    assert summary(read(program, tmp_path / "core", *NO_DEBUG_FILES), labels) == expected(scene)


def test_a_lock_that_the_main_thread_left_behind(build):
    with running(build(PLAIN), "leaderless") as (id, labels):
        while "State:\tZ" not in Path(f"/proc/{id}/status").read_text():
            time.sleep(0.01)
        assert summary(look(id, status=1), {**labels, id: "main"}) == (
            {"orphan": ("mutex", "own", "gone", "main")}, [["orphan"]])
        assert look(id)["certain_deadlocks"], "no thread is left that could unlock it"


def test_a_mutex_that_serves_as_a_semaphore_is_no_certain_deadlock(build):
    with running(build(PLAIN), "signalling") as (id, _):
        assert not look(id)["certain_deadlocks"]
        assert re.findall("deadlock.*", run(JITLAMP, "stack", id, status=1)) == [
            f"deadlock of 1 thread, {CONDITION}:"]
        os.kill(id, signal.SIGUSR1)
        wait_until(lambda: len(os.listdir(f"/proc/{id}/task")) == 1, "the waiter's end")


def test_a_busy_lock_is_no_deadlock(build):
    with running(build(PLAIN), "busy") as (id, _):
        looks = [look(id, *NO_DEBUG_FILES) for _ in range(60)]
    waits = [(thread["id"], thread["waits_for"]) for found in looks for thread in found["threads"]
             if thread["waits_for"]]
    assert not any(found["deadlocks"] for found in looks)
    assert any(wait["name"] == "busy" for _, wait in waits)
    assert not [wait for id, wait in waits if wait["owner"] == id or wait["held_by"] == "gone"]


def test_ten_times_the_threads_cost_ten_times_the_instructions(build, tmp_path):
    def instructions(count):
        core = kernel_core([build(PLAIN), str(count), "abort"], tmp_path)
        output = run("valgrind", "--tool=cachegrind", "--cache-sim=no",
                     f"--cachegrind-out-file={tmp_path}/profile", JITLAMP, "crash",
                     *NO_DEBUG_FILES, build(PLAIN), core, status=1)
        assert f"A deadlock of {count} threads" in output
        return int(re.search(r"(?m)^summary: (\d+)", (tmp_path / "profile").read_text())[1])

    few, many = instructions(100), instructions(1000)
    assert 2 * few < many < 11 * few


def test_the_text(build, tmp_path):
    program = build(PLAIN)
    ids = {label: id for id, label in
           labels_in(run_to_death([program, "stuck", "abort"], tmp_path)).items()}
    output = text(program, dumped_in(tmp_path), status=1)
    one, other = (
        f"  Thread {ids['joined']} waits for the mutex joined, held by thread {ids['joiner']}\n",
        f"  Thread {ids['joiner']} waits for thread {ids['joined']} to end\n")
    assert any(f"A deadlock of 2 threads, {CONDITION}:\n{lines}" in output
               for lines in (one + other, other + one))
    assert re.search(r"A deadlock of 2 threads:\n.* the mutex recursive", output)
    assert "  It waits for the mutex own, which it holds itself\n" in output
    assert f"abandoned, held by thread {ids['leaver']}, which has exited" in output


def test_the_mutexes_of_cxx(tmp_path):
    (tmp_path / "a.cc").write_text("""
        #include <atomic>
        #include <cstdio>
        #include <mutex>
        #include <shared_mutex>
        #include <thread>
        namespace bank {
        std::mutex plain; std::recursive_mutex nested; std::timed_mutex timed;
        struct { long total; std::shared_mutex guard; } ledger;
        }
        std::atomic<int> holders;
        void both(auto *held, auto *wanted) {
            held->lock(); holders++; while (holders < 4) std::this_thread::yield(); wanted->lock();
        }
        int main() {
            using namespace bank;
            std::thread([] { both(&plain, &nested); }).detach();
            std::thread([] { both(&nested, &timed); }).detach();
            std::thread([] { both(&timed, &ledger.guard); }).detach();
            puts("ready"); fflush(stdout);
            both(&ledger.guard, &plain);
        }""")
    run("g++", "-std=c++20", "-O1", "a.cc", cwd=tmp_path)
    with running(tmp_path / "a.out") as (id, _):
        found = next(filter(lambda found: found["deadlocks"], (look(id) for _ in range(500))))
    waits = {thread["id"]: thread["waits_for"]["name"] for thread in found["threads"]}
    cycle, = found["deadlocks"]
    assert [waits[member] for member in cycle[cycle.index(id):] + cycle[:cycle.index(id)]] == [
        "bank::plain", "bank::nested", "bank::timed", "bank::ledger+8"]


def test_a_kernel_worker_is_no_damage(build, tmp_path):
    program = build(PLAIN)
    found = report(program, kernel_core([program, "worker", "abort"], tmp_path))
    assert [(thread["kernel_worker"], bool(thread["frames"])) for thread in found["threads"]] == [
        (False, True), (True, False)]
