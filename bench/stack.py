"""`jitlamp stack` on a running C++ server, against gdb and eu-stack on the same process."""
import contextlib
import json
import os
import resource
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable, Iterator, List

from jit import gdb_programs
from measure import (ROOT, Command, Failed, Run, best_in_turn, heading, in_turn, measure, ratio,
                     row, verdict, version_of)

# A function that is only ever inlined, and a line of the server's own.
WITH_LINES = [r"\bpop\b", r"stack_server\.cpp:\d+"]


class Server:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stdin and process.stdout
        self.id, self.requests, self.answers = str(process.pid), process.stdin, process.stdout

    def ask(self) -> str:
        print(file=self.requests, flush=True)
        return self.answers.readline()

    def pause_during(self, look: Callable[[], Run]) -> float:
        """The longest time for which a busy thread made no progress."""
        self.ask()
        look()
        return float(self.ask())


@contextlib.contextmanager
def compiled() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory, "stack_server")
        subprocess.run(["g++", "-O2", "-g", "-pthread", ROOT / "bench/stack_server.cpp", "-o",
                        program], check=True)
        yield program


def allow_many_files() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)


@contextlib.contextmanager
def running(command: Command, threads: int) -> Iterator[Server]:
    with subprocess.Popen([*command, str(threads)], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True, preexec_fn=allow_many_files) as process:
        server = Server(process)
        if server.answers.readline() != "ready\n":
            raise Failed(f"the server could not start {threads} threads")
        time.sleep(0.5)
        yield server


def look(build: Path, server: Server) -> Run:
    return measure([build / "jitlamp", "stack", server.id], WITH_LINES)


def check_whole(build: Path, server: Server, threads: int) -> None:
    result = subprocess.run([build / "jitlamp", "stack", "--json", server.id], check=False,
                            stdout=subprocess.PIPE, env={**os.environ, "DEBUGINFOD_URLS": ""})
    if result.returncode or len(json.loads(result.stdout)["threads"]) != threads:
        raise Failed(f"the report is not whole: {result.stdout[:2000]!r}")


def backtrace_by_gdb(gdb: str, server: Server) -> Run:
    return measure([gdb, "-nx", "-batch", "-ex", "thread apply all bt", "-p", server.id],
                   WITH_LINES)


def least_cpu(runs: List[Run]) -> Run:
    return min(runs, key=lambda run: run.cpu)


def cost(build: Path, threads: int = 50) -> None:
    heading(f"Every stack of a running C++ server with {threads} threads")
    with compiled() as program, running([program], threads) as server:
        check_whole(build, server, threads)

        def compare(label: str, peer: Callable[[], Run], target: float) -> None:
            theirs, ours = map(least_cpu, in_turn(5, peer, lambda: look(build, server)))
            row(label, theirs)
            row("jitlamp stack", ours, ratio(theirs.cpu / ours.cpu, "less CPU", target))

        for gdb in gdb_programs(build):
            compare(f"gdb {version_of(gdb)}, thread apply all bt",
                    lambda: backtrace_by_gdb(gdb, server), 20)
        compare("eu-stack -i -s",
                lambda: measure(["eu-stack", "-i", "-s", "-p", server.id], WITH_LINES), 15)


def pause(build: Path, threads: int = 50) -> None:
    print("\nThe longest pause of a busy thread in that server, as the median of 9 looks")
    with compiled() as program, running([program], threads) as server:
        for gdb in gdb_programs(build):
            theirs, ours = (statistics.median(pauses) for pauses in in_turn(
                9, lambda: server.pause_during(lambda: backtrace_by_gdb(gdb, server)),
                lambda: server.pause_during(lambda: look(build, server))))
            print(f"  {'gdb ' + version_of(gdb):44}{theirs * 1e3:8.2f} ms\n"
                  f"  {'jitlamp stack':44}{ours * 1e3:8.2f} ms  "
                  f"{ratio(theirs / ours, 'shorter', 100)}", flush=True)


def growth(build: Path) -> None:
    heading("Every stack as the threads grow")
    with compiled() as program, running([program], 500) as small, \
            running([program], 5000) as large:
        check_whole(build, large, 5000)
        few, many = best_in_turn(5, lambda: look(build, small), lambda: look(build, large))
    row("500 threads", few)
    row("5,000 threads", many,
        verdict(f"{many.wall / few.wall:.1f}x the time", "12x", many.wall <= 12 * few.wall))
