"""The kinds of round. Each takes a directory that does not exist yet, and a seed."""
import contextlib
import os
import random
import re
import signal

from debugger.drive import COMPLAINTS, OUR_GDB, STOCK_GDB
from soak.drive import PATIENCE, running
from soak.truth import check_disturbed_trace, check_excerpt, check_files
from support import ROOT, run
from tracing.attach import recording

KIB = 1024


def outputs(chance):
    stream = chance.choice(["none", "whole", "whole", "rotated"])
    return {"ring_bytes": chance.choice([32, 64, 256]) * KIB, "stream": stream != "none",
            "stream_bytes": chance.choice([48, 200]) * KIB if stream == "rotated" else 0,
            "own_files": chance.random() < 0.3,
            "restarts": stream == "whole" and chance.random() < 0.5}


def calm(directory, seed, steps):
    with running(directory, seed=seed, steps=steps, **outputs(random.Random(seed))) as host:
        host.finish()
        assert host.ticks == [steps] * len(host.ticks) and host.children and any(host.snapshots)
        check_files(host)


def killed(directory, seed):
    chance = random.Random(seed)
    step = 0 if chance.random() < 0.05 else 1 + chance.randrange(300)
    settings = outputs(chance)
    if step and not settings["restarts"] and chance.random() < 0.1:
        settings["file_bytes"] = 1024 * KIB
    with running(directory, seed=seed, kill_step=step, kill_delay=1 + chance.randrange(3000),
                 **settings) as host:
        host.finish(-signal.SIGKILL, kills_children=chance.random() < 0.5)
        check_files(host, with_stacks=seed % 25 == 0)


def full_disk(directory, seed, steps, wrapper=(), **disk):
    settings = {**outputs(random.Random(seed)), "restarts": False, "own_files": False, **disk}
    with running(directory, wrapper, seed=seed, steps=steps, **settings) as host:
        host.finish()
        assert host.refusals
        check_files(host)


def replace(path):
    """As logrotate's `create` does."""
    path.rename(path.with_name(f"old-{path.name}"))
    path.touch()


def disturbed(directory, seed, turns):
    """The files are truncated, rotated and deleted, while a command switches sites from outside."""
    chance = random.Random(seed)
    mishaps = [lambda path: os.truncate(path, 0), replace, os.unlink]
    with running(directory, seed=seed, ring_bytes=256 * KIB, stream=True,
                 stream_bytes=chance.choice([0, 200 * KIB])) as host:
        host.await_ticks(1)
        for _ in range(turns):
            selection = chance.choice(["*", "soak:tick,plugin", "soak"])
            with recording(host.process.pid, "-e", selection, "-o",
                           directory / "outside") as command:
                for _ in range(5):
                    name = chance.choice(["all.rings", "all.stream"])
                    with contextlib.suppress(FileNotFoundError):  # the host has yet to make it
                        chance.choice(mishaps)(host.files / name)
                    host.await_ticks(1 + chance.randrange(20))
            check_excerpt(directory / "outside", command.said)
        host.await_ticks(200)
        host.ask_to_stop()
        host.finish()
        check_disturbed_trace(host)


def visit(host, debugger, stops):
    at_stop = ["python check_stack()", "python check_names()"]
    output = run(*debugger.command(
        "set debug-file-directory", f"source {ROOT}/tests/soak/in_gdb.py",
        f"attach {host.process.pid}", "python check_names()", "break end_of_chain",
        *stops * ["continue", *at_stop], "delete", "detach"), status=None, timeout=PATIENCE)
    # It may have attached between an object's leaving the list and the word of that.
    heard = output if debugger.is_ours else output.replace("Unable to find JITed code entry", "")
    assert not COMPLAINTS.search(heard), output
    assert output.count("checked a stack") == stops, output
    assert len(re.findall(r"checked [1-9]\d* names", output)) == 1 + stops, output


def debugged(directory, seed, visits):
    chance = random.Random(seed)
    with running(directory, seed=seed, ring_bytes=64 * KIB, stream=True,
                 stream_bytes=512 * KIB) as host:
        for turn in range(visits):
            visit(host, (STOCK_GDB, OUR_GDB)[turn % 2], chance.randrange(1, 5))
        host.ask_to_stop()
        host.finish()
        check_files(host)
