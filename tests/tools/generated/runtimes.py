"""What must hold of each real runtime, running and in a core. tests/current uses this too."""
import ctypes
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

from support import JITLAMP, run
from tools.crash.cores import allow_cores, dumped_in
from tools.frames.java import misstate_version
from tools.generated.running import PROGRAMS, let_run, report_of, running, stopped

FIRST_FRAMES = ("_start", "clone", "normal_exit")


def functions(thread):
    return [frame["function"] or "??" for frame in thread["frames"]]


def find_thread(report, pattern):
    """A thread whose generated frames match, and whose stack is whole."""
    for thread in report["threads"]:
        generated = " < ".join(frame["function"] for frame in thread["frames"]
                               if frame["generated"] and frame["function"])
        if re.search(pattern, generated) and not thread["stopped"]:
            assert any(first in functions(thread)[-1] for first in FIRST_FRAMES), functions(thread)
            return thread
    return None


def check_names(command, pattern, directory, prepare=None):
    """The program may be anywhere at a look, so it gets several to be where it is wanted. It is
    then ended there. Returns that thread of the core."""
    def is_there():
        nonlocal report
        if prepare:
            prepare(process.pid)
        let_run(process.pid)
        with stopped(process.pid):
            report = report_of(JITLAMP, "stack", process.pid)
            found = all("Java frames" in line for line in report["missing"]) and find_thread(
                report, pattern)
            if found:
                ctypes.CDLL(None).tgkill(process.pid, found["id"], signal.SIGXCPU)
        return found

    report = None
    with running(command, directory, preexec_fn=allow_cores) as process:
        assert any(is_there() for _ in range(40)), (
            report["missing"], [(functions(each), each["stopped"]) for each in report["threads"]])
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        core = dumped_in(directory)
        try:
            report = report_of(JITLAMP, "crash", core)
        finally:
            core.unlink()
    thread = find_thread(report, pattern)
    assert thread, (report["missing"], functions(report["threads"][0]))
    return thread


def check_remedy(command, remedy, directory, is_whole=True):
    """With no names, the stack still goes on through the generated frames if `is_whole`."""
    def has_unnamed_code():
        nonlocal report
        let_run(process.pid)
        with stopped(process.pid):
            report = report_of(JITLAMP, "stack", process.pid)
        return report["missing"] and not (
            is_whole and any(thread["stopped"] for thread in report["threads"]))

    report = None
    with running(command, directory) as process:
        assert any(has_unnamed_code() for _ in range(40)), report
    assert len(report["missing"]) == 1 and remedy in report["missing"][0]


def changed_node(node, directory, change):
    """A command that runs a copy of node, which is called "server". `change` is given the path of
    the copy's V8, which may be in a library."""
    node = shutil.which(node)
    library = re.search(r"=> (\S*/libnode\.so\S*)", run("ldd", node))
    copy = Path(shutil.copy(library[1] if library else node,
                            directory / (Path(library[1]).name if library else "server")))
    change(copy)
    if not library:
        return [copy]
    (directory / "server").symlink_to(node)
    return ["env", f"LD_PRELOAD={copy}", f"LD_LIBRARY_PATH={Path(library[1]).parent}",
            directory / "server"]


def undescribed_node(node, directory):
    """A V8 that does not describe itself, as Deno's and Chromium's do not."""
    return changed_node(node, directory, lambda path: path.write_bytes(
        path.read_bytes().replace(b"v8dbg_", b"v8xxx_")))


def check_node(node, flag, directory):
    thread = check_names([*undescribed_node(node, directory), flag, PROGRAMS / "busy.js"],
                         r"busy.js:.* < .*outer", directory)
    lines = {frame["line"] for frame in thread["frames"] if "outer" in (frame["function"] or "")}
    assert lines <= ({None, 9, 10, 11, 12} if flag == "--perf-prof" else {None})


def java(folder, *options):
    return [folder / "java", "-Xmx32m", "-Xshare:off", "-XX:+UseSerialGC", "-XX:-UsePerfData",
            "-XX:CompressedClassSpaceSize=16m", "-XX:ReservedCodeCacheSize=16m",
            "-XX:CompileCommand=dontinline,Busy::*", *options, "Busy"]


def check_java(folder, directory, *options):
    """A JVM needs a map only if its version is unknown, so that its own records are not read."""
    def map_unknown_java(process_id):
        run(folder / "jcmd", process_id, "Compiler.perfmap")
        misstate_version(process_id, 99)

    run(folder / "javac", "-d", directory, PROGRAMS / "Busy.java")
    check_names(java(folder, *options), r"Busy.inner\(int\) < .*Busy.outer\(\) < Interpreter",
                directory, map_unknown_java)


def check_outdated_java_map(folder, directory):
    """The map is made to look as it would if other methods had once had the same addresses."""
    run(folder / "javac", "-d", directory, PROGRAMS / "Busy.java")
    with running(java(folder, "-XX:TieredStopAtLevel=1", "-Xbatch"), directory) as process:
        run(folder / "jcmd", process.pid, "Compiler.perfmap")
        path = Path(f"/tmp/perf-{process.pid}.map")
        path.write_text(path.read_text().replace("Busy.outer", "Busy.freed"))
        misstate_version(process.pid, 99)
        report = report_of(JITLAMP, "stack", process.pid, status=1)
    assert "Busy.freed" not in str(report)
    assert f"`jcmd {process.pid} Compiler.perfmap`" in report["missing"][-1]
    assert any("JavaMain" in functions(thread) and "??" in functions(thread)
               for thread in report["threads"])


def erlang(folder, directory, *options):
    subprocess.run([folder / "erlc", PROGRAMS / "busy.erl"], cwd=directory, check=True)
    return [folder / "erl", *options, "+S", "1", "+SDio", "1", "+MIscs", "32", "-noshell", "-s",
            "busy", "main"]


def check_erlang(folder, directory):
    thread = check_names(erlang(folder, directory, "+JPperf", "true"),
                         r"busy:middle/1 < busy:outer/1", directory)
    assert any(frame["line"] == 9 and frame["file"].endswith("busy.erl")
               for frame in thread["frames"])
