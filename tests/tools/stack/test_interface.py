"""<jitlamp/process.h> gives what the commands give."""
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support import BUILD, JITLAMP, ROOT, run
from tools.crash.cores import kernel_core
from tools.crash.reports import CHAIN_HOST, HOST


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    program = tmp_path_factory.mktemp("visit") / "visit"
    run("cc", f"-I{ROOT}/include", Path(__file__).with_name("visit.c"), "-o", program, f"-L{BUILD}",
        f"-Wl,-rpath,{BUILD}", "-ljitlamp-tools")
    return program


def as_visited(report):
    lines = []
    for thread in report["threads"]:
        number = report["signal"]["number"] if thread["got_signal"] else 0
        lines.append([thread["id"], thread["name"], number, thread["frame_count"],
                      thread["stopped"]])
        lines += [[frame["address"], frame["stack_pointer"], frame["function"], frame["line"] or 0,
                   int(frame["inlined"]), int(frame["generated"]), frame["module"],
                   frame["module_address"] or "0x0"] for frame in thread["frames"]]
    return [" ".join(map(str, line)) for line in lines]


@pytest.mark.parametrize("command", [
    [HOST, "handler"], [CHAIN_HOST, "add:0:3 thread:1,park call:2,crash"]], ids=["one", "threads"])
def test_a_core(command, visit, tmp_path):
    core = kernel_core(command, tmp_path)
    expected = as_visited(json.loads(run(JITLAMP, "crash", "--json", core)))
    assert run(visit, core).splitlines() == expected and len(expected) > 8


def test_a_running_process(visit):
    with subprocess.Popen([BUILD / "examples/bank"], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGSTOP)
            os.waitpid(process.pid, os.WUNTRACED)
            report = json.loads(run(JITLAMP, "stack", "--json", process.pid, status=None))
            assert run(visit, process.pid).splitlines() == as_visited(report)
        finally:
            process.kill()
    assert len(report["threads"]) == 19
    assert "there is no process" in run(visit, process.pid, status=2)


def test_what_the_stacks_lack_is_a_warning(visit, tmp_path):
    core = kernel_core([HOST, "inlined"], tmp_path)
    os.truncate(core, core.stat().st_size // 2)
    assert f"warning: {core} is cut short" in run(visit, core)


def test_each_allocation_may_fail(visit, tmp_path):
    assert int(run(visit, kernel_core([HOST, "handler"], tmp_path), "sweep")) > 100
