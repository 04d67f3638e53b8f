"""Chooses which objects of plain JIT lists gdb loads: those in a frame, under a breakpoint, or
asked for."""
from typing import Collection, Iterable, List, Optional, Set

from ..elf import Damaged, Elf
from ..embedded import Library
from ..mirror import FEW_OBJECTS, Mirror
from ..objects import JitObject
from ..plain import AddressIndex, defines, mentions, walk
from ..wants import Want
from .console import say_once
from .judge import Judge
from .locations import breakpoint_addresses
from .stacks import Stacks

# A list this short is loaded whole, so that every gdb command knows every name.
SHORT_LIST = 32


class Picker:
    def __init__(self, mirror: Mirror) -> None:
        self.objects: List[JitObject] = []
        self._mirror = mirror
        self._index = AddressIndex(mirror.memory, mirror.skip)
        self._stacks = Stacks(mirror, self._index)
        self._judge = Judge()
        self._requested: Set[JitObject] = set()

    def read_lists(self, descriptors: Iterable[int], libraries: Iterable[Library]) -> None:
        states = [library.state() for library in libraries]
        skips = {state.first_anchor: state.last_anchor for state in states}
        self.objects = [listed for descriptor in descriptors
                        for listed in walk(self._mirror.memory, descriptor, skips, say_once)]
        self._index.update(self.objects)

    def loaded(self) -> List[JitObject]:
        return [listed for listed in self._mirror.copies if listed.revision is None]

    def unload_freed(self) -> None:
        current = set(self.objects)
        self._mirror.unload(listed for listed in self.loaded()
                            if listed not in current or not self._mirror.is_current(listed))
        self._requested &= self._mirror.copies.keys()

    def load_for_stop(self) -> None:
        if len(self.objects) <= SHORT_LIST:
            for listed in self.objects:
                self._mirror.load(listed)
        elif len(self.loaded()) < len(self.objects):
            self._stacks.load_all()
            self._unload_idle()

    def _unload_idle(self) -> None:
        """Or a long run of stops would load everything in the end."""
        idle = set(self.loaded()) - self._stacks.in_use - self._requested
        if len(idle) > FEW_OBJECTS:
            idle -= {self._mirror.covering(address) for address in breakpoint_addresses()}
        if len(idle) > FEW_OBJECTS:
            self._mirror.unload(idle)

    def is_wanted(self, listed: JitObject, wants: Collection[Want]) -> bool:
        try:
            data = listed.read(self._mirror.memory)
            candidates = [want for want in wants if want.text in data]
            if not candidates:
                return False
            elf = Elf.of_bytes(data)
            if any(want.text and not want.line and defines(elf, want.text) for want in candidates):
                return True
            doubtful = [want for want in candidates if not want.text or mentions(elf, want)]
            return bool(doubtful) and self._judge.accepts(data, doubtful)
        except Damaged as damage:
            self._mirror.skip(listed, damage)
            return False

    def load_wanted(self, wants: Collection[Want]) -> List[JitObject]:
        """Returns the objects that it loaded."""
        return [listed for listed in (self.objects if wants else ())
                if listed not in self._mirror.copies and self.is_wanted(listed, wants) and
                self._mirror.load(listed)]

    def load_address(self, address: int) -> Optional[JitObject]:
        found = self._index.find(address)
        return found if found and self._mirror.load(found) else None

    def keep(self, objects: Iterable[JitObject]) -> None:
        self._requested.update(objects)

    def close(self) -> None:
        self._judge.close()
