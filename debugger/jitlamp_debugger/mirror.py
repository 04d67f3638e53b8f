"""The objects that the debugger has loaded. They are copies in files, so the host may free or
change its own at any time."""
import atexit
import functools
import itertools
import os
import shutil
import tempfile
from typing import (Callable, Collection, Dict, Iterable, List, NamedTuple, Optional, Protocol,
                    Sequence, Set, Tuple)

from .elf import Damaged, Elf
from .embedded import Library
from .linker import Linker
from .objects import JitObject, Memory, Spans, code_spans
from .wants import Want

# The host keeps this many small objects apart for us, and then merges them.
MOST_HELD = 256
# Every loaded file makes a debugger a little slower. Past this many that can grow, a new file takes
# in those that are no larger than itself, or that have only a few objects.
FEW_FILES = 3
FEW_OBJECTS = 16
# A debugger is quick to read a file again while it has fewer objects than this.
MOST_ABSORBED = 64

_numbers = itertools.count(1)


@functools.lru_cache(maxsize=None)
def _directory() -> str:
    try:
        path = os.path.realpath(tempfile.mkdtemp(prefix="jitlamp-"))
    except OSError as error:
        raise OSError(f"{error.strerror}; set TMPDIR to a writable directory") from error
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
    def forget_lookups(self) -> None:
        """Before a load, or a breakpoint might miss what is new. An unload does this too."""

    def load(self, path: str) -> None:
        """Raises Damaged if the debugger refuses the file."""

    def unload(self, paths: Sequence[str]) -> None:
        ...


class Copy(NamedTuple):
    spans: Spans
    data: bytes  # kept if the object was linked, for when its file is written again
    path: str = ""


class File(NamedTuple):
    objects: List[JitObject]
    spans: Spans
    can_grow: bool


class Mirror:
    """With `links`, small objects share files, and a file is loaded before the ones that it
    replaces are unloaded, so that no breakpoint is ever missing. lldb cannot have that overlap.
    `may_join` is asked before files are unloaded merely to make them fewer. While `absorbs` says
    so, each new file takes in an old one, even a fixed one, so loads and unloads alternate."""

    def __init__(self, memory: Memory, debugger: Debugger, warn: Callable[[str], None],
                 links: bool = False, may_join: Callable[[], bool] = lambda: False,
                 absorbs: Callable[[], bool] = lambda: False) -> None:
        self.memory = memory
        self.copies: Dict[JitObject, Copy] = {}
        self.files: Dict[str, File] = {}
        self.embedded: Set[JitObject] = set()  # those of `copies` that are jitlamp's own
        self.skipped: Set[JitObject] = set()
        self._debugger = debugger
        self._warn = warn
        self._links = links
        self._may_join = may_join
        self._absorbs = absorbs
        self._newest: Tuple[Linker, Dict[JitObject, Copy]] = Linker(), {}  # and what it has linked
        self._fixed: Set[str] = set()
        self._spans: Dict[JitObject, Spans] = {}  # of jitlamp's objects that are not loaded

    def skip(self, listed: JitObject, damage: Damaged) -> None:
        if listed not in self.skipped:
            self.skipped.add(listed)
            self._warn(f"skipping the JIT object at {listed.address:#x}: {damage}")

    # Files.

    def _load_file(self, data: bytes, members: Dict[JitObject, Copy], can_grow: bool) -> None:
        path = write_file(data)
        try:
            self._debugger.load(path)
        except Damaged as damage:
            os.remove(path)
            for listed in members:
                self.skip(listed, damage)
            return
        self.copies.update((listed, Copy(spans, data, path))
                           for listed, (spans, data, _) in members.items())
        self.embedded.update(listed for listed in members if listed.is_embedded)
        spans = Spans(span for copy in members.values() for span in copy.spans.spans)
        self.files[path] = File(list(members), spans, can_grow)

    def _load(self, objects: Dict[JitObject, bytes], can_grow: bool = True) -> None:
        """Reads an object from the host if it is given no bytes. A file that only grows is not
        linked again."""
        if not objects:
            return
        linker, members = self._newest
        if not all(objects.get(listed) is copy.data for listed, copy in members.items()):
            linker, members = Linker(), {}
        for listed, data in objects.items():
            if listed in members:
                continue
            try:
                data = data or listed.read(self.memory)
                elf = Elf.of_bytes(data)
            except Damaged as damage:
                self.skip(listed, damage)
                continue
            if self._links and linker.add(data, elf):
                members[listed] = Copy(code_spans(elf), data)
            else:
                self._load_file(data, {listed: Copy(code_spans(elf), b"")}, False)
            if linker.is_full():
                self._load_file(linker.write(), members, False)
                linker, members = Linker(), {}
        self._newest = linker, members
        if members:
            self._load_file(linker.write(), members, can_grow)

    def _exchange(self, paths: Collection[str], leaving: Collection[JitObject] = (),
                  coming: Collection[JitObject] = (), apart: Optional[JitObject] = None,
                  keeps_lookups: bool = False) -> None:
        """Loads again what those files have, less `leaving` and with `coming`."""
        staying = {listed: self.copies.pop(listed).data
                   for path in paths for listed in self.files.pop(path).objects}
        self.embedded.difference_update(staying)
        for listed in leaving:
            del staying[listed]
        if paths and not self._links:
            self._debugger.unload(list(paths))
        if (staying or coming) and not keeps_lookups:
            self._debugger.forget_lookups()
        if apart is not None:
            self._load({apart: staying.pop(apart)}, can_grow=False)
        self._load({**staying, **dict.fromkeys(coming, b"")})
        if paths and self._links:
            self._debugger.unload(list(paths))
        for path in paths:
            os.remove(path)

    def paths_of(self, objects: Iterable[JitObject]) -> Collection[str]:
        return dict.fromkeys(self.copies[listed].path for listed in objects)

    def update(self, leaving: Iterable[JitObject], coming: Iterable[JitObject]) -> None:
        """An object that is in both is loaded afresh."""
        leaving = {listed for listed in leaving if listed in self.copies}
        coming = [listed for listed in coming if listed in leaving or
                  listed not in self.copies and listed not in self.skipped]
        paths = list(self.paths_of(leaving))
        growing = sorted((len(file.objects), path) for path, file in self.files.items()
                         if file.can_grow and path not in paths)
        if (coming and not paths and growing and growing[0][0] < MOST_ABSORBED and
                self._absorbs() and self._may_join()):
            self._exchange([growing[0][1]], coming=coming, keeps_lookups=True)
            return
        small = [(size, path) for size, path in growing if path not in self._fixed]
        if coming and len(small) >= FEW_FILES and self._may_join():
            count = len(coming)
            for size, path in small:
                if size <= max(count, FEW_OBJECTS):
                    count += size
                    paths.append(path)
        self._exchange(paths, leaving, coming)

    def fix_files(self, are_fixed: bool) -> None:
        """A fixed file is unloaded only when one of its objects has to go."""
        self._fixed = set(self.files) if are_fixed else set()

    def unload(self, objects: Iterable[JitObject]) -> None:
        self.update(objects, ())

    def isolate(self, address: int) -> None:
        """Gives the object at an address a file of its own, which stays for as long as it lives."""
        listed = self.covering(address)
        if listed is None:
            return
        path = self.copies[listed].path
        if len(self.files[path].objects) > 1:
            self._exchange([path], apart=listed)
        else:
            self.files[path] = self.files[path]._replace(can_grow=False)

    def covering(self, address: int) -> Optional[JitObject]:
        return next((listed for file in self.files.values()
                     if file.spans.overlaps(address, address + 1) for listed in file.objects
                     if self.copies[listed].spans.overlaps(address, address + 1)), None)

    def covers(self, address: int) -> bool:
        return any(file.spans.overlaps(address, address + 1) for file in self.files.values())

    # The objects of a host that embeds jitlamp.

    def outdated(self, library: Library, objects: Collection[JitObject]) -> List[JitObject]:
        current = set(objects)
        return [listed for listed in self.embedded - current if library.owns(listed)]

    def match(self, library: Library, is_live: bool) -> None:
        """Loads exactly what the library lists, which it keeps to a few large objects."""
        objects = library.objects()
        self.update(self.outdated(library, objects), objects)
        if is_live:
            hold(library, objects)

    def read_spans(self, listed: JitObject) -> Spans:
        """A damaged object has none, and loading it says why."""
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
        self._spans = {listed: self.read_spans(listed) for listed in objects
                       if listed not in self.copies}
        needed = [listed for listed, spans in self._spans.items() if spans.overlaps(start, end)
                  and (wants is None or self._holds_any(listed, wants))]
        outdated = self.outdated(library, objects)
        for listed in outdated:
            old = self.copies[listed].spans
            if old.overlaps(start, end) or any(old.meets(self._spans[new]) for new in needed):
                return False
        if needed and self._links and not outdated:
            needed = list(self._spans)  # they cost no more loads now, and save one at the stop
        self.update((), needed)
        for listed in needed:
            library.hold(listed, True)
        return True


def hold(library: Library, objects: Collection[JitObject]) -> None:
    """Each stop leaves a few small objects held. Once they add up, the library may merge them."""
    holds = sum(listed.size < 1 << 16 for listed in objects) < MOST_HELD
    for listed in objects:
        library.hold(listed, holds)
