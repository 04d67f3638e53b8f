"""`jitlamp index` and `jitlamp lookup` against lldb, and the debuggers with our indexes."""
import os
import pty
import re
import statistics
from functools import partial
from pathlib import Path
from typing import Callable, Dict, List, Optional, Tuple

import dwarf_inputs
from dwarf_inputs import FUNCTION, cache, empty_cache, workplace
from measure import Failed, Run, best_in_turn, best_of, heading, measure, ratio, row, verdict

LLDB_CACHE = "settings set symbols.enable-lldb-index-cache true"


def index(build: Path, path: Path, *flags: str, errors: Optional[int] = None) -> Run:
    empty_cache(build)
    return measure([build / "jitlamp", "index", path, *flags], [r"(?m)^(indexed [1-9]|wrote )"],
                   cache(build), errors=errors)


def lldb(build: Path, path: Path, *before: str) -> Run:
    return measure(["lldb-19", "-x", "-b", *(word for each in before for word in ("-O", each)),
                    "-o", f"breakpoint set --name {FUNCTION}", "-o", "breakpoint list", path],
                   [r"where = .*OSD\.cc:\d+"], cache(build))


def gdb(build: Path, path: Path, *before: str) -> Run:
    return measure(["gdb", "-nx", "-batch", *(word for each in before for word in ("-iex", each)),
                    "-ex", f"break {FUNCTION}", path], [r"OSD\.cc, line \d+"], cache(build))


def cold_and_warm(build: Path) -> None:
    for label, path, has_targets in dwarf_inputs.both(build):
        heading(f"Indexing ceph-osd, {label}")
        peer, cold = best_in_turn(5, partial(lldb, build, path), partial(index, build, path))
        warm = best_of(20, partial(measure, [build / "jitlamp", "lookup", path, FUNCTION],
                                   [r"function .*OSD\.cc:\d+"], cache(build)))
        row("lldb, to its first breakpoint", peer)
        row("jitlamp index, cold, cache written", cold,
            ratio(peer.cpu / cold.cpu, "less CPU", 10 if has_targets else 7) + ". " +
            ratio(peer.peak_bytes / cold.peak_bytes, "less memory", 3 * has_targets))
        row("jitlamp lookup, warm", warm, ratio(peer.wall / warm.wall, "sooner", 200 * has_targets))


def threads(build: Path) -> None:
    heading("Two threads against one")
    inputs = [(f"ceph-osd, {label}", path, has_targets, 9)
              for label, path, has_targets in dwarf_inputs.both(build)]
    inputs.append(("50,000 type units", dwarf_inputs.type_units(build), True, 100))
    for label, path, has_targets, repeats in inputs:
        one, two = best_in_turn(repeats, partial(index, build, path, "--threads=1"),
                                partial(index, build, path, "--threads=2"))
        row(f"{label}, one thread", one)
        row(f"{label}, two threads", two, ratio(one.wall / two.wall, "sooner", 1.7 * has_targets))


def on_a_terminal(build: Path, path: Path) -> Run:
    screen, terminal = pty.openpty()
    run = index(build, path, errors=terminal)
    os.write(terminal, b".")
    if b"indexing:" not in os.read(screen, 4096):
        raise Failed("no progress was drawn")
    os.close(screen)
    os.close(terminal)
    return run


def progress(build: Path) -> None:
    """The difference is far below the noise of one run, so this takes the median of many pairs."""
    heading("Progress on against off")
    for label, path, repeats in (("ceph-osd", dwarf_inputs.decompressed(build), 40),
                                 ("50,000 type units", dwarf_inputs.type_units(build), 300)):
        pairs = [(index(build, path), on_a_terminal(build, path)) for _ in range(repeats)]
        cost = statistics.median(on.wall / off.wall for off, on in pairs) - 1
        row(f"{label}, off", statistics.median_low(off for off, _ in pairs))
        row(f"{label}, on", statistics.median_low(on for _, on in pairs),
            verdict(f"{cost:+.1%}", "within 2%", cost <= 0.02))


def places(run: Run) -> List[str]:
    return re.findall(r"0x[0-9a-f]+|OSD\.cc(?::|, line )\d+", run.output)


def debuggers(build: Path) -> None:
    path, copy = dwarf_inputs.decompressed(build), workplace(build) / "indexed"
    ways: List[Tuple[Callable[..., Run], Dict[str, List[str]]]] = [
        (lldb, {"--debug-names": [], "--lldb-cache": [LLDB_CACHE]}),
        (gdb, {"--gdb-index": [], "--gdb-cache": ["set index-cache enabled on"]})]
    for debugger, indexes in ways:
        heading(f"{debugger.__name__}'s first breakpoint in ceph-osd, decompressed")
        stock = best_of(2, partial(debugger, build, path))
        row("with no index", stock)
        for flag, settings in indexes.items():
            row(f"jitlamp index {flag}",
                index(build, path, flag, *([] if settings else [f"--output={copy}"])))
            ours = best_of(2, partial(debugger, build, path if settings else copy, *settings))
            if places(ours) != places(stock):
                raise Failed(f"{flag} changed the breakpoint:\n{stock.output}\n{ours.output}")
            row("  then the debugger", ours,
                f"{ratio(stock.wall / ours.wall, 'sooner', None)}, at the same places")
    copy.unlink()
    empty_cache(build)
