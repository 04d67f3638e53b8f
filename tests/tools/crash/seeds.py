"""Writes cores of the host in the form that fuzz/read_core.c takes. Usage: seeds.py HOST CORPUS"""
import re
import struct
import sys
import tempfile
from pathlib import Path

from cores import kernel_core

SCENARIOS = ["inlined", "bare", "handler", "realigned", "vdso", "null", "list", "trace"]


def pack(core):
    """The last run is the last byte, which gives the core its size."""
    runs, end = [], 0
    for run in re.finditer(rb"(?s)[^\0](?:.{0,23}[^\0]){0,2000}|\0\Z", core):
        runs += [struct.pack("<IH", run.start() - end, len(run[0])), run[0]]
        end = run.end()
    return b"".join(runs)


def main(host, corpus):
    for scenario in SCENARIOS:
        with tempfile.TemporaryDirectory() as directory:
            core = kernel_core([Path(host).resolve(), scenario], Path(directory))
            Path(corpus, scenario).write_bytes(pack(core.read_bytes()))


if __name__ == "__main__":
    main(*sys.argv[1:])
