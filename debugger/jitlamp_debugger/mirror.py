"""The objects that the debugger has loaded. Each is a copy in a file, so the host may free or
change its own at any time."""
import atexit
import functools
import itertools
import os
import shutil
import tempfile
import zlib
from typing import (Callable, Collection, Dict, Iterable, List, NamedTuple, Optional, Protocol,
                    Sequence, Set)

from .elf import Damaged, Elf
from .embedded import Library
from .objects import JitObject, Memory, Spans, code_spans
from .wants import Want

# Every loaded object makes a debugger a little slower.
FEW_OBJECTS = 256

_numbers = itertools.count(1)


@functools.lru_cache(maxsize=None)
def _directory() -> str:
    path = os.path.realpath(tempfile.mkdtemp(prefix="jitlamp-"))
    atexit.register(remove_files)
    return path


def remove_files() -> None:
    if _directory.cache_info().currsize:
        shutil.rmtree(_directory(), ignore_errors=True)


def write_file(data: bytes) -> str:
    """Under a new name each time, since debuggers cache files by name."""
    path = os.path.join(_directory(), f"jitlamp-object-{next(_numbers)}")
    with open(path, "wb") as file:
        file.write(data)
    return path


class Debugger(Protocol):
    def load(self, path: str) -> None:
        """Raises Damaged if the debugger refuses the file."""

    def unload(self, paths: Sequence[str]) -> None:
        ...


class Copy(NamedTuple):
    path: str
    spans: Spans
    checksum: int


class Mirror:
    def __init__(self, memory: Memory, debugger: Debugger, warn: Callable[[str], None]) -> None:
        self.memory = memory
        self.copies: Dict[JitObject, Copy] = {}
        self._debugger = debugger
        self._warn = warn
        self._skipped: Set[JitObject] = set()
        self._spans: Dict[JitObject, Spans] = {}  # of jitlamp's objects that are not loaded

    def skip(self, listed: JitObject, damage: Damaged) -> None:
        if listed not in self._skipped:
            self._skipped.add(listed)
            self._warn(f"skipping the JIT object at {listed.address:#x}: {damage}")

    def load(self, listed: JitObject) -> bool:
        """False if it was loaded already, or is damaged."""
        if listed in self.copies:
            return False
        try:
            data = listed.read(self.memory)
            copy = Copy(spans=code_spans(Elf.of_bytes(data)), checksum=zlib.crc32(data),
                        path=write_file(data))
            try:
                self._debugger.load(copy.path)
            except Damaged:
                os.remove(copy.path)
                raise
        except Damaged as damage:
            self.skip(listed, damage)
            return False
        self.copies[listed] = copy
        return True

    def unload(self, objects: Iterable[JitObject]) -> None:
        paths = [self.copies.pop(listed).path for listed in list(objects)]
        if paths:
            self._debugger.unload(paths)
        for path in paths:
            os.remove(path)

    def covering(self, address: int) -> Optional[JitObject]:
        return next((listed for listed, copy in self.copies.items()
                     if copy.spans.overlaps(address, address + 1)), None)

    def is_current(self, listed: JitObject) -> bool:
        """For an object that is loaded and still listed."""
        try:
            return (listed.revision is not None or
                    zlib.crc32(listed.read(self.memory)) == self.copies[listed].checksum)
        except Damaged:
            return False

    def outdated(self, library: Library, objects: Collection[JitObject]) -> List[JitObject]:
        current = set(objects)
        return [listed for listed in self.copies if library.owns(listed) and listed not in current]

    def match(self, library: Library, is_live: bool) -> None:
        """Loads exactly what the library lists, which it keeps to a few large objects."""
        objects = library.objects()
        self.unload(self.outdated(library, objects))
        # Each stop leaves a few small objects held. Once they add up, the library may merge them.
        holds = sum(listed.size < 1 << 16 for listed in objects) < FEW_OBJECTS
        for listed in objects:
            self.load(listed)
            if is_live:
                library.hold(listed, holds)

    def _spans_of(self, listed: JitObject) -> Spans:
        try:
            return self._spans.get(listed) or listed.read_spans(self.memory)
        except Damaged:
            return Spans([])

    def _holds_any(self, listed: JitObject, wants: Collection[Want]) -> bool:
        data = listed.read(self.memory)
        return any(want.word in data for want in wants)

    def load_span(self, library: Library, start: int, end: int,
                  wants: Optional[Collection[Want]] = None) -> bool:
        """Brings one span of addresses up to date without unloading anything, which would upset a
        `finish` or a `next` in progress. False if that cannot be done. With `wants`, it passes over
        an object that holds none of their texts."""
        objects = library.objects()
        self._spans = {listed: self._spans_of(listed) for listed in objects
                       if listed not in self.copies}
        needed = [listed for listed, spans in self._spans.items() if spans.overlaps(start, end)
                  and (wants is None or self._holds_any(listed, wants))]
        for listed in self.outdated(library, objects):
            old = self.copies[listed].spans
            if old.overlaps(start, end) or any(old.meets(self._spans[new]) for new in needed):
                return False
        for listed in needed:
            self.load(listed)
            library.hold(listed, True)
        return True
