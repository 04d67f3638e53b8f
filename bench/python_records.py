"""Usage: python_records.py SHAPE OBJECTS (loop | snapshot) PATH

Builds a heap, walks it or writes it, and prints what that one step cost, as JSON.
"""
import ctypes
import gc
import json
import random
import re
import sys
import time
import tracemalloc
from pathlib import Path
from typing import Callable, Dict, List, Optional

import jitlamp


class Detail:
    def __init__(self) -> None:
        self.is_open = True


class Record:
    def __init__(self, name: str) -> None:
        self.name = name
        self.peer: Optional[Record] = None
        self.detail = Detail()


def records(objects: int) -> object:
    """The shape of heap_records.js: each has a string, a random peer and a detail."""
    made = [Record(f"record {number}") for number in range(objects // 3)]
    choose = random.Random(1).choice
    for record in made:
        record.peer = choose(made)
    return made


def rows(objects: int) -> object:
    """What a parser of JSON returns."""
    return {f"row {number}": {"id": number + 1000, "score": number / 2, "tags": [str(number)]}
            for number in range(objects // 6)}


def chain(objects: int) -> object:
    head: object = None
    for number in range(objects // 2):
        head = (number + 1000, head)
    return head


SHAPES: Dict[str, Callable[[int], object]] = {"records": records, "rows": rows, "chain": chain}


def plain_loop(root: object) -> None:
    seen = set()
    pending: List[object] = [sys.modules, root]
    while pending:
        each = pending.pop()
        if id(each) not in seen:
            seen.add(id(each))
            pending.extend(gc.get_referents(each))


def status_bytes(name: str) -> int:
    return int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024


def main(shape: str, objects: str, mode: str, path: str) -> None:
    gc.disable()
    root = SHAPES[shape](int(objects))
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # so that memory which is used again is counted
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts afresh
    traced, resident = tracemalloc.get_traced_memory()[0], status_bytes("VmRSS")
    cpu, wall = time.process_time(), time.perf_counter()
    if mode == "loop":
        plain_loop(root)
    else:
        jitlamp.heap_snapshot(path)
    print(json.dumps({"cpu": time.process_time() - cpu, "wall": time.perf_counter() - wall,
                      "extra_bytes": status_bytes("VmHWM") - resident, "traced": traced}))


if __name__ == "__main__":
    main(*sys.argv[1:])
