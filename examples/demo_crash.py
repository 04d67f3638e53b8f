"""A step of the demo: crashes the toy JIT with its tracepoints on, and reports on the core."""
import os
import resource
import shlex
import shutil
import subprocess
import time
from pathlib import Path
from typing import Callable, NoReturn

PATIENCE_SECONDS = 120
TRACE = {"JITLAMP_TRACE": "*"}


def allow_cores() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)


def kernel_writes_cores_here() -> bool:
    """Many systems hand cores to a service instead."""
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    return (pattern.startswith("core") and "/" not in pattern
            and resource.getrlimit(resource.RLIMIT_CORE)[1] == resource.RLIM_INFINITY)


def show_crash(build: Path, directory: Path, source: Path, short: Callable[[Path], str],
               fail: Callable[[int, str, str], NoReturn]) -> None:
    """`short` words a path, and `fail` ends the demo with a status, a message and some output."""
    def step(command: list[str], place: Path | None = None) -> "subprocess.CompletedProcess[str]":
        try:
            return subprocess.run(
                command, cwd=place, env={**os.environ, **TRACE, "DEBUGINFOD_URLS": ""},
                preexec_fn=allow_cores, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT, encoding="utf-8", errors="replace",
                timeout=PATIENCE_SECONDS)
        except OSError as error:
            fail(2, f"cannot run {command[0]}: {error.strerror}. `make demo` sets everything up.",
                 "")
        except subprocess.TimeoutExpired:
            fail(1, f"{command[0]} has not ended in {PATIENCE_SECONDS} s.", "")

    toy, place = (build / "examples" / "toy").resolve(), directory / "crash"
    if not toy.exists():
        return
    print("\n== One report of the toy's crash, from its core\n")
    shutil.rmtree(place, ignore_errors=True)
    place.mkdir()
    command = [str(toy), str(source.resolve())]
    if not kernel_writes_cores_here():
        gdb = os.environ.get("JITLAMP_GDB") or "gdb"
        command = [gdb, "-nx", "-batch", "-ex", "run", "-ex", "gcore core", "--args", *command]
    limit = "ulimit -c unlimited && " if kernel_writes_cores_here() else ""
    print(f"$ (cd {shlex.quote(short(place))} && {limit}JITLAMP_TRACE='*' {shlex.join(command)})",
          flush=True)
    output = step(command, place).stdout
    cores = sorted(place.glob("core*"))
    if not cores:
        fail(1, f"{short(source)} left no core.", output)

    command = [short(build / "jitlamp"), "crash", short(toy), short(cores[0]), "--source",
               "--last", "8"]
    print(f"$ {shlex.join(command)}", flush=True)
    start = time.perf_counter()
    report = step(command)
    seconds = time.perf_counter() - start
    if report.returncode or "(generated)" not in report.stdout:
        fail(1, "the report lacks generated frames, or is not whole:", report.stdout)
    print(f"{report.stdout}\n  reported in {seconds:.2f} s, with no debugger", flush=True)
