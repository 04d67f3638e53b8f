"""The objects on a process's JIT list, and the addresses of their code."""
import bisect
import os
import struct
from typing import Hashable, Iterable, List, NamedTuple, Protocol, Tuple

from .elf import Damaged, Elf

Span = Tuple[int, int]  # start, end

MAX_OBJECT_BYTES = 1 << 31
MAX_LIST_ENTRIES = 1 << 24

DESCRIPTOR = struct.Struct("<IIQQ")  # version, action, relevant entry, first entry
ENTRY = struct.Struct("<Q8xQQ")  # next entry, address, size


class Memory(Protocol):
    def read(self, address: int, length: int) -> bytes:
        """Raises Damaged unless it can read all of it."""

    def write(self, address: int, data: bytes) -> None:
        """Raises Damaged likewise."""


def read_process(pid: int, address: int, length: int) -> bytes:
    """With the breakpoints, which a debugger hides."""
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), length, address)


class Spans:
    """Address ranges that do not overlap."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self.spans: List[Span] = sorted(spans)
        self._ends = [end for _, end in self.spans]

    def overlaps(self, start: int, end: int) -> bool:
        index = bisect.bisect_right(self._ends, start)
        return index < len(self.spans) and self.spans[index][0] < end

    def meets(self, other: "Spans") -> bool:
        fewer, more = sorted((self, other), key=lambda spans: len(spans.spans))
        return any(more.overlaps(*span) for span in fewer.spans)


def code_spans(elf: Elf) -> Spans:
    return Spans((section.address, section.address + section.size)
                 for section in elf.code_sections() if section.address)


class JitObject(NamedTuple):
    entry: int
    address: int
    size: int
    revision: Hashable = None  # tells two versions at one address apart

    @property
    def is_embedded(self) -> bool:
        """Then the revision is the library's address and the library's own number."""
        return isinstance(self.revision, tuple)

    def read(self, memory: Memory) -> bytes:
        self._check_size()
        return memory.read(self.address, self.size)

    def read_spans(self, memory: Memory) -> Spans:
        """Reads the section table alone."""
        self._check_size()
        return code_spans(Elf(lambda offset, length: memory.read(self.address + offset, length),
                              self.size))

    def _check_size(self) -> None:
        if self.size > MAX_OBJECT_BYTES:
            raise Damaged(f"its {self.size} bytes are past the limit of {MAX_OBJECT_BYTES}")
