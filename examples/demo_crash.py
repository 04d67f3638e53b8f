"""A step of the demo: crashes the toy JIT with its tracepoints on, and reports on the core."""
import os
import resource
import shlex
import shutil
from pathlib import Path

from demo_steps import PATIENCE_SECONDS, fail, run, short


def kernel_writes_cores_here() -> bool:
    """Many systems hand cores to a service instead."""
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    return (pattern.startswith("core") and "/" not in pattern
            and resource.getrlimit(resource.RLIMIT_CORE)[1] == resource.RLIM_INFINITY)


def show_crash(build: Path, directory: Path, source: Path) -> None:
    toy, folder = (build / "examples" / "toy").resolve(), directory / "crash"
    if not toy.exists():
        return
    print("\n== One report of the toy's crash, from its core\n")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    command = [str(toy), str(source.resolve())]
    if not kernel_writes_cores_here():
        gdb = os.environ.get("JITLAMP_GDB") or "gdb"
        command = [gdb, "-nx", "-batch", "-ex", "run", "-ex", "gcore core", "--args", *command]
    limit = "ulimit -c unlimited && " if kernel_writes_cores_here() else ""
    print(f"$ (cd {shlex.quote(short(folder))} && {limit}JITLAMP_TRACE='*' {shlex.join(command)})",
          flush=True)
    before = resource.getrlimit(resource.RLIMIT_CORE)
    resource.setrlimit(resource.RLIMIT_CORE, (before[1], before[1]))
    output = run(command, directory=folder, patience=PATIENCE_SECONDS, JITLAMP_TRACE="*").output
    resource.setrlimit(resource.RLIMIT_CORE, before)
    cores = sorted(folder.glob("core*"))
    if not cores:
        fail(1, f"{short(source)} left no core.", output)

    command = [short(build / "jitlamp"), "crash", short(cores[0]), "--source", "--last", "8"]
    print(f"$ {shlex.join(command)}", flush=True)
    report = run(command, patience=PATIENCE_SECONDS)
    if report.status or "(generated)" not in report.output:
        fail(1, "the report lacks generated frames, or is not whole:", report.output)
    print(f"{report.output}\n  reported in {report.seconds:.2f} s, with no debugger", flush=True)
