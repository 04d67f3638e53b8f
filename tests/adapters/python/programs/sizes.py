"""Usage: sizes.py DIRECTORY

For each kind of object, writes KIND.heapsnapshot with many of them alive. Prints, as JSON, what
tracemalloc counts at each snapshot. The kind "nothing" is there to subtract.
"""
import array
import collections
import dataclasses
import datetime
import decimal
import gc
import io
import json
import os
import sys
import tracemalloc
import types
import weakref
from typing import Any, Callable, Iterator

import jitlamp


class Plain:
    def __init__(self, number: int) -> None:
        self.first, self.second, self.third = number % 100, None, None


@dataclasses.dataclass(slots=True)
class Slotted:
    first: None = None
    second: None = None


class Text(str):
    pass


Point = collections.namedtuple("Point", "x y")


def with_dict(number: int) -> Plain:
    made = Plain(number)
    vars(made)
    return made


def emptied(number: int) -> dict[int, None]:
    made = dict.fromkeys(range(40))
    for key in range(40):
        del made[key]
    return made


def suspended(number: int) -> Iterator[int]:
    yield number


def raised(number: int) -> Exception:
    try:
        raise ValueError(number)
    except ValueError as error:
        return error


def written(number: int) -> io.BytesIO:
    made = io.BytesIO()
    made.write(bytes(500))
    return made


def text_stream(number: int) -> io.StringIO:
    made = io.StringIO()
    for _ in range(number % 4):
        made.write(f"{number:200}")
    return made


KINDS: dict[str, Callable[[int], Any]] = {
    "instance": Plain,
    "instance with a dict": with_dict,
    "slots": lambda number: Slotted(),
    "namespace": lambda number: types.SimpleNamespace(first=None, second=None),
    "integer": lambda number: number + 1000,
    "long integer": lambda number: number << 200,
    "float": lambda number: number / 3,
    "string": lambda number: f"order {number}",
    "wide string": lambda number: f"заказ \U0001f4e6 {number}",
    "string subclass": lambda number: Text(number),
    "bytes": lambda number: bytes(number % 100 + 2),
    "bytearray": lambda number: bytearray(100),
    "tuple": lambda number: (None, number % 100),
    "named tuple": lambda number: Point(None, None),
    "list": lambda number: [None] * (number % 20),
    "dict": lambda number: {"first": None, number % 100: None},
    "emptied dict": emptied,
    "ordered dict": lambda number: collections.OrderedDict(first=None, second=None),
    "set": lambda number: set(range(number % 30)),
    "deque": lambda number: collections.deque([None]),
    "array": lambda number: array.array("d", range(30)),
    "buffer": written,
    "text stream": text_stream,
    "text stream with a start": lambda number: io.StringIO("x" * 200),
    "decimal": decimal.Decimal,
    "date": lambda number: datetime.datetime.fromtimestamp(number, datetime.timezone.utc),
    "closure": lambda number: lambda: number,
    "generator": suspended,
    "exception": raised,
    "weak reference": lambda number: weakref.ref(Plain, print),
    "class": lambda number: type(f"Class{number}", (), {}) if number % 10 == 0 else None,
    "code": lambda number: compile(f"x + {number}", "made", "eval") if number % 4 == 0 else None,
}


def main(directory: str) -> None:
    traced = {}
    kept: list[Any] = [None] * 5000
    tracemalloc.start()
    for kind, make in {"nothing": lambda number: None, **KINDS}.items():
        for number in range(len(kept)):
            kept[number] = None
        gc.collect()
        before = tracemalloc.get_traced_memory()[0]
        for number in range(len(kept)):
            kept[number] = make(number)
        gc.collect()
        traced[kind] = tracemalloc.get_traced_memory()[0] - before
        jitlamp.heap_snapshot(os.path.join(directory, f"{kind}.heapsnapshot"))
    print(json.dumps(traced))


if __name__ == "__main__":
    main(*sys.argv[1:])
