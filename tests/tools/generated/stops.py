"""Random stops of real programs, with gdb's frames beside ours. Where the two differ, a
single-stepped record is the judge. The benchmark uses this too."""
import json
import os
import random
import subprocess
import time
from pathlib import Path
from typing import Any, Dict, Iterator, List, NamedTuple

from tools.crash.cores import GDB
from tools.generated.record import record_frames
from tools.generated.running import (PROGRAMS, Command, await_stop, let_run, report_of, running,
                                     stopped)

SAME = "as gdb's"
CONFIRMED = "differ, and the record has ours"
UNSETTLED = "differ past the end of the record"
SUBROUTINE = "gdb also has a call from the function into itself"
WRONG = "wrong or lost"
MOST_STEPS = 20_000
FRAMES_PAST_DIFFERENCE = 3

# One gdb serves all the stops of a program. Inlined calls and tail calls are not on the stack.
SERVE = """python
import json, sys
for line in sys.stdin:
    gdb.execute("attach " + line, to_string=True)
    stacks = {}
    for thread in gdb.selected_inferior().threads():
        thread.switch()
        stacks[thread.ptid[1]] = addresses = []
        frame = gdb.newest_frame()
        try:
            while frame and frame.pc() and len(addresses) < 1000:
                if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
                    addresses.append(frame.pc())
                frame = frame.older()
        except gdb.error:
            pass
    gdb.execute("detach", to_string=True)
    print("STACKS", json.dumps(stacks), file=sys.__stdout__, flush=True)
end
"""


class Workload(NamedTuple):
    command: Command
    says_ready: bool = True
    has_subroutines: bool = False  # in generated functions, none of which calls another


class Verdict(NamedTuple):
    kind: str
    detail: str = ""


def workloads(build: Path, directory: Path) -> Dict[str, Workload]:
    subprocess.run(["g++", "-O2", "-g", PROGRAMS / "busy.cpp", "-o", directory / "busy"],
                   check=True)
    subprocess.run(["clang-19", "-g", "-emit-llvm", "-c", PROGRAMS / "busy.c", "-o",
                    directory / "busy.bc"], check=True)
    query = ("with recursive n(i) as (select 1 union all select i + 1 from n) "
             "select count(*) from n where printf('%d %f', i, i / 7.0) like '%77%3%'")
    return {
        "python3": Workload(["/usr/bin/python3", PROGRAMS / "busy.py"]),
        "xz": Workload(["xz", "-T1", "-0", "-c", "/dev/urandom"], False),
        "sqlite3": Workload(["sqlite3", ":memory:", query], False),
        "C++": Workload([directory / "busy"]),
        "lli": Workload(["lli-19", "--jit-kind=orc-lazy", directory / "busy.bc"]),
        "toy": Workload([build / "examples/toy", PROGRAMS / "busy.toy"], False),
        "PCRE2": Workload([build / "tests/listeners/pcre2_host", "1000000000"], False, True),
        "node": Workload(["node", "--perf-basic-prof", PROGRAMS / "busy.js"]),
    }


def ask(gdb: "subprocess.Popen[str]", process_id: int) -> Dict[int, List[int]]:
    assert gdb.stdin and gdb.stdout
    print(process_id, file=gdb.stdin, flush=True)
    answer = next(line for line in gdb.stdout if line.startswith("STACKS "))
    await_stop(process_id)
    return {int(thread): frames for thread, frames in json.loads(answer[7:]).items()}


def mapping_of(thread_id: int, address: int) -> List[str]:
    return [line for line in Path(f"/proc/{thread_id}/maps").read_text().splitlines()
            if address in range(*(int(end, 16) for end in line.split()[0].split("-")))]


def is_leaving_subroutine(thread: Any, ours: List[int], theirs: List[int]) -> bool:
    """A subroutine within a function shares that function's frame, for gdb too. But at a `ret`,
    gdb passes over the table and shows the address that the subroutine returns to."""
    return (thread["frames"][0]["generated"] and ours == theirs[:1] + theirs[2:]
            and mapping_of(thread["id"], theirs[0]) == mapping_of(thread["id"], theirs[1]))


def judge(thread: Any, theirs: List[int], workload: Workload) -> Verdict:
    ours = [int(frame["address"], 16) for frame in thread["frames"]
            if frame["address"] and not frame["inlined"]]
    if ours == theirs:
        return Verdict(SAME)
    if workload.has_subroutines and is_leaving_subroutine(thread, ours, theirs):
        return Verdict(SUBROUTINE)
    common = next((at for at, pair in enumerate(zip(ours, theirs)) if pair[0] != pair[1]),
                  min(len(ours), len(theirs)))
    record = record_frames(thread["id"], common + FRAMES_PAST_DIFFERENCE, MOST_STEPS)
    detail = "\n".join([f"{name}: {' '.join(map(hex, frames))}" for name, frames in (
        ("ours", ours), ("gdb's", theirs), ("the record", record))] + [
        str([(frame["function"], frame["unwound_by"]) for frame in thread["frames"][:6]]),
        str(thread["stopped"])])
    if ours[:len(record)] != record:
        return Verdict(WRONG, detail)
    return Verdict(CONFIRMED if len(record) > common else UNSETTLED, detail)


def verdicts(jitlamp: Path, workload: Workload, count: int, directory: Path) -> Iterator[Verdict]:
    """One for each stop: the worst of its threads'."""
    (directory / "serve.gdb").write_text(
        f"set backtrace past-main on\nset debug-file-directory {directory}\n{SERVE}")
    order = [SAME, CONFIRMED, UNSETTLED, SUBROUTINE, WRONG]
    with running(workload.command, directory, workload.says_ready) as process, subprocess.Popen(
            [*GDB, "-x", str(directory / "serve.gdb")], stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True,
            env={**os.environ, "DEBUGINFOD_URLS": ""}) as gdb:
        let_run(process.pid, 0 if workload.says_ready else 10)
        for _ in range(count):
            let_run(process.pid, 1)
            time.sleep(random.uniform(0, 0.005))
            with stopped(process.pid):
                report = report_of(jitlamp, "stack", process.pid)
                theirs = ask(gdb, process.pid)
                found = [judge(thread, theirs[thread["id"]], workload)
                         for thread in report["threads"]]
            yield max(found, key=lambda verdict: order.index(verdict.kind))
