"""The cached address table against LLVM's GSYM and Sentry's symcache."""
import json
import os
import re
import shutil
import subprocess
from functools import partial
from pathlib import Path
from typing import Dict, List

import dwarf_inputs
from dwarf_inputs import CEPH, workplace
from dwarf_symbolize import ADDRESSES, FOUND, random_addresses
from measure import (ROOT, Command, Run, absent, best_in_turn, from_conda, heading, measure, ratio,
                     row, verdict)

GSYM = "llvm-gsymutil-19"
# Each is run by symbolic's own Python.
MAKE_SYMCACHE = """
import sys, symbolic
from symbolic.debuginfo import Archive
with open(sys.argv[2], "wb") as file:
    next(Archive.open(sys.argv[1]).iter_objects()).make_symcache().dump_into(file)
print(symbolic.__path__[0] + "/_lowlevel__lib.so")
"""
ASK_SYMCACHE = """
import sys, time
from symbolic.symcache import SymCache
addresses = [int(line, 16) for line in sys.stdin]
start = time.process_time()
cache = SymCache.open(sys.argv[1])
frames = sum(len(cache.lookup(address)) for address in addresses)
print(frames, "frames in", time.process_time() - start, "s")
"""


def cache(build: Path) -> Dict[str, str]:
    return {"XDG_CACHE_HOME": str(workplace(build) / "table-cache")}


def tabulate(build: Path) -> Run:
    """From an empty cache, so that it pays for inflating."""
    shutil.rmtree(cache(build)["XDG_CACHE_HOME"], ignore_errors=True)
    return measure([build / "jitlamp", "index", "--addresses", "--json", CEPH], ["file_size"],
                   cache(build))


def gsym_path(build: Path) -> Path:
    return workplace(build) / "ceph-osd.gsym"


def convert(build: Path) -> Run:
    gsym_path(build).unlink(missing_ok=True)
    return measure([GSYM, "--quiet", "--convert", dwarf_inputs.decompressed(build), "-o",
                    gsym_path(build)], [r"Loaded \d+ functions"])


def building(build: Path) -> None:
    heading("Building a table of ceph-osd: GSYM from the decompressed file, jitlamp as shipped")
    peer, ours = best_in_turn(3, partial(convert, build), partial(tabulate, build))
    row("llvm-gsymutil --convert", peer)
    row("jitlamp index --addresses", ours, ratio(peer.cpu / ours.cpu, "less CPU", 2.5) + ". " +
        ratio(peer.peak_bytes / ours.peak_bytes, "less memory", 3))
    size, theirs = json.loads(ours.output)["file_size"], gsym_path(build).stat().st_size
    print("  " + verdict(f"a file of {size / 1e6:.1f} MB", f"{theirs / 1e6:.1f} MB",
                         size <= theirs))


def lookups(build: Path) -> None:
    """GSYM does not demangle, so the target is for names that are not."""
    convert(build)
    tabulate(build)
    addresses = random_addresses(build).read_text().split()
    source, peer_source = workplace(build) / "some-addresses", workplace(build) / "gsym-addresses"
    for count, target in ((1, 2), (1000, 2), (ADDRESSES, 10)):
        heading(f"{count:,} of ceph-osd's addresses, with inlined calls, from a table")
        source.write_text("".join(f"{each}\n" for each in addresses[:count]))
        peer_source.write_text("".join(f"{each} {gsym_path(build)}\n"
                                       for each in addresses[:count]))
        found = FOUND if count > 1 else [r"\w:\d+"]
        peer, ours, demangled = best_in_turn(
            5, partial(measure, [GSYM, "--addresses-from-stdin"], found, source=peer_source),
            *(partial(measure, [build / "jitlamp", "symbolize", flags, CEPH], found, cache(build),
                      source) for flags in ("-fie", "-fiCe")))
        row("llvm-gsymutil", peer)
        row("jitlamp symbolize", ours, ratio(peer.cpu / ours.cpu, "less CPU", target))
        row("jitlamp symbolize, demangling too", demangled,
            ratio(peer.cpu / demangled.cpu, "less CPU", None))


def timed_inside(build: Path, command: Command) -> Run:
    """The times are those that the program reports, which leave out its start and its input."""
    run = measure(command, [r"^[1-9]\d* frames in "], cache(build), random_addresses(build))
    seconds = float(re.findall(r"in (\S+) s", run.output)[0])
    return run._replace(wall=seconds, cpu=seconds)


def interface(build: Path) -> None:
    heading(f"{ADDRESSES:,} of ceph-osd's addresses through a library")
    python = from_conda(build, "symbolic", "python", "SYMBOLIC_PYTHON")
    if not python:
        absent("symbolic", "install micromamba, or set SYMBOLIC_PYTHON")
        return
    symcache, host = workplace(build) / "ceph-osd.symcache", workplace(build) / "dwarf_lookups"
    library = subprocess.check_output(
        [python, "-c", MAKE_SYMCACHE, dwarf_inputs.decompressed(build), symcache], text=True)
    subprocess.run(["cc", "-O2", f"-I{ROOT / 'include'}", ROOT / "bench" / "dwarf_lookups.c",
                    f"-L{build}", f"-Wl,-rpath,{os.path.abspath(build)}", "-ljitlamp-tools",
                    "-ldl", "-o", host], check=True)
    tabulate(build)
    commands: List[Command] = [[python, "-c", ASK_SYMCACHE, symcache],
                               [host, "symbolic", symcache, library.strip()],
                               [host, "jitlamp", CEPH, "1"],
                               [host, "jitlamp", CEPH, str(ADDRESSES)]]
    from_python, from_c, singly, at_once = best_in_turn(
        5, *(partial(timed_inside, build, command) for command in commands))
    row("symcache, from Python", from_python)
    row("symcache, from C", from_c)
    for label, ours in (("one in each call", singly), ("all in one call", at_once)):
        row(f"jitlamp_symbolize, {label}", ours,
            ratio(from_python.cpu / ours.cpu, "less CPU than from Python", 3) + ". " +
            ratio(from_c.cpu / ours.cpu, "less than from C", None))
