"""`jitlamp symbolize` against llvm-symbolizer and GNU addr2line, and under perf."""
import collections
import itertools
import os
import random
import re
import subprocess
from functools import partial
from pathlib import Path
from typing import Iterator, List, Optional

import dwarf_inputs
from dwarf_inputs import CEPH, cache, empty_cache, workplace
from measure import (Command, Failed, Run, best_in_turn, heading, in_turn, measure, ratio, row,
                     verdict)

ADDRESSES = 100_000
FOUND = [r"\.cc:\d+"]


def llvm(path: Path, program: Path = Path("llvm-symbolizer-19")) -> Command:
    """LLVM would otherwise prefer the compressed file that the build id names."""
    return [program, f"--obj={path}", "--debug-file-directory=/nonexistent"]


def random_addresses(build: Path) -> Path:
    path = workplace(build) / "addresses"
    chosen = random.Random(1).choices(dwarf_inputs.code(), k=ADDRESSES)
    path.write_text("".join(f"{address:#x}\n" for address in chosen))
    return path


def cold(build: Path, path: Path, *addresses: str, source: Optional[Path] = None) -> Run:
    """With no table and no inflated sections. It pays for writing the sections to the cache."""
    empty_cache(build)
    return measure([build / "jitlamp", "symbolize", "-fiCe", path, *addresses], FOUND, cache(build),
                   source)


def batch(build: Path) -> None:
    source = random_addresses(build)
    for label, path, has_targets in dwarf_inputs.both(build):
        heading(f"{ADDRESSES:,} random addresses of ceph-osd, {label}: inlined calls, demangled")
        peer, ours = best_in_turn(5, partial(measure, llvm(path), FOUND, source=source),
                                  partial(cold, build, path, source=source))
        row("llvm-symbolizer", peer)
        row("jitlamp symbolize, cold", ours,
            ratio(peer.cpu / ours.cpu, "less CPU", 8 if has_targets else 7) + ". " +
            ratio(peer.peak_bytes / ours.peak_bytes, "less memory", 3 * has_targets))


def second_run(build: Path) -> None:
    path, code = dwarf_inputs.shipped(), dwarf_inputs.code()
    chosen = [f"{address:#x}" for address in random.Random(2).sample(code, 200)]
    heading("100 random addresses of ceph-osd as shipped, and then 100 others, with no flag")
    first, second = (min(runs, key=lambda run: run.cpu) for runs in in_turn(
        5, partial(cold, build, path, *chosen[:100]),
        partial(measure, [build / "jitlamp", "symbolize", "-fiCe", path, *chosen[100:]], FOUND,
                cache(build))))
    kept = sum(file.stat().st_size for file in workplace(build).glob("cache/jitlamp/*"))
    row("the first run", first, f"it leaves {kept / 1e6:.0f} MB in the cache")
    row("the second", second, ratio(first.cpu / second.cpu, "less CPU", 5))
    empty_cache(build)


def one_address(build: Path) -> None:
    for label, path, has_targets in dwarf_inputs.both(build):
        heading(f"One address of ceph-osd, {label}")
        row_of_function = subprocess.check_output(
            [build / "jitlamp", "lookup", path, dwarf_inputs.FUNCTION], text=True,
            env=cache(build))
        address = row_of_function.split()[1]
        first, second, ours = best_in_turn(
            5, partial(measure, [*llvm(path), address], FOUND),
            partial(measure, ["addr2line", "-fiCe", path, address], FOUND),
            partial(cold, build, path, address))
        row("llvm-symbolizer", first)
        row("GNU addr2line", second)
        row("jitlamp symbolize, cold", ours, ratio(min(first.wall, second.wall) / ours.wall,
                                                   "sooner than the quicker", 1 * has_targets))


def stacks(command: Command, source: Path) -> Iterator[List[str]]:
    """A name and a place for each frame. The two demanglers space names differently."""
    with open(source) as addresses, subprocess.Popen([*command, "--no-demangle"], stdin=addresses,
                                                     stdout=subprocess.PIPE, text=True) as child:
        for is_blank, lines in itertools.groupby(child.stdout or (), str.isspace):
            if not is_blank:
                yield list(lines)


def kind_of_difference(ours: List[str], theirs: List[str]) -> str:
    if len(ours) != len(theirs):
        return "the number of frames"
    if ours[1::2] != theirs[1::2]:
        return "a file, line or column"
    return "the outermost name" if ours[:-2] == theirs[:-2] else "an inlined name"


def agreement(build: Path) -> None:
    path, source = dwarf_inputs.decompressed(build), random_addresses(build)
    drop_in = llvm(path, build / "libexec/jitlamp/llvm-symbolizer")
    kinds = collections.Counter(
        "" if ours == theirs else kind_of_difference(ours, theirs)
        for ours, theirs in zip(stacks(drop_in, source), stacks(llvm(path), source)))
    if kinds.total() != ADDRESSES:
        raise Failed(f"only {kinds.total()} addresses were answered")
    share = kinds.pop("", 0) / ADDRESSES
    print("\nAddresses whose every frame equals llvm-symbolizer's\n  " +
          verdict(f"{share:.3%}", "99.9%", share >= 0.999))
    for kind, count in kinds.most_common():
        print(f"  {count} differ in {kind}")


def perf_report(build: Path) -> None:
    heading("perf report by source line, on 4 runs of `ceph-osd --version`")
    home = {"HOME": str(workplace(build))}
    data = workplace(build) / "perf.data"
    measure(["perf", "record", "-N", "-e", "cpu-clock:u", "-F", "5000", "-o", data, "sh", "-c",
             f"for run in $(seq 4); do {CEPH} --version; done"], ["Captured"], home)
    report: Command = ["perf", "report", "--stdio", "-n", "-i", data, f"--dsos={CEPH.name}",
                       "--sort=srcline"]
    line = [r"\.(cc|h):\d+"]  # so few samples may all be in headers
    stock = measure(report, line, home)
    empty_cache(build)
    ours = measure(report, line, {**home, **cache(build),
                                  "PATH": f"{build}/libexec/jitlamp:{os.environ['PATH']}"})
    expected, found = (collections.Counter({line: int(count) for count, line in re.findall(
        r"% +(\d+) +(\S+)", run.output)}) for run in (stock, ours))
    row("with GNU addr2line", stock)
    row("with the drop-in, cold", ours, f"{ratio(stock.wall / ours.wall, 'sooner', None)}; "
        f"{(expected & found).total()} of {expected.total()} samples on the same line")
