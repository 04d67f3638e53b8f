"""Waits for code that was announced before it was in place, and says when it has come.

The host must stop between the copy and the code's first run. How depends on the memory:

- Where it is executable and the host can store to it, there or through a second mapping, a
  watchpoint sees the copy. With no debug register to spare, the announcing thread is followed from
  branch to branch.
- Otherwise the host needs a system call to write the code or to let it run, and traps wait for the
  return of each function that makes one."""
import zlib
from typing import Callable, Dict, Iterable, List, NamedTuple, Optional

import gdb

from ..embedded import TRAPS
from ..objects import JitObject, Spans
from ..placement import Absence
from . import modules
from .access import InferiorMemory
from .internals import breakpoint_addresses, is_x86_64, uses_debug_registers
from .stepping import BranchFollower
from .traps import ReturnTraps, Trap, WriteTrap

MEMORY_CALLS = ("mprotect", "pkey_mprotect", "mmap", "mremap", "write", "pwrite64", "syscall")
DEBUG_REGISTERS = 4
# memcpy may store some bytes twice, and so erase a breakpoint, just after all of them look right.
SETTLING_BRANCHES = 16
# An object whose bytes differ from the code may never have been meant to show it.
PATIENCE_HITS = 1000


class Awaited(NamedTuple):
    absence: Absence
    spans: Spans


class Mapping(NamedTuple):
    start: int
    end: int
    permissions: str
    offset: int
    file: str  # its device and inode


def _trap_size() -> int:
    return 1 if is_x86_64() else 4


def _mappings() -> List[Mapping]:
    with open(f"/proc/{gdb.selected_inferior().pid}/maps", "rb") as lines:
        rows = [[field.decode() for field in line.split()[:5]] for line in lines]
    return [Mapping(int(span.split("-")[0], 16), int(span.split("-")[1], 16), permissions,
                    int(offset, 16), f"{device} {inode}")
            for span, permissions, offset, device, inode in rows]


def _store_address(mappings: List[Mapping], address: int) -> Optional[int]:
    """Where a store makes that byte of code ready to run. None if that takes a system call."""
    code = next((mapping for mapping in mappings if mapping.start <= address < mapping.end), None)
    if code is None or "x" not in code.permissions:
        return None
    offset = address - code.start + code.offset
    views = [mapping for mapping in mappings if mapping is not code and mapping.file == code.file
             and "s" in mapping.permissions and "s" in code.permissions]
    return next((view.start + offset - view.offset for view in (*views, code)
                 if "w" in view.permissions and 0 <= offset - view.offset < view.end - view.start),
                None)


class Arrivals:
    def __init__(self, memory: InferiorMemory, on_arrival: Callable[[List[JitObject]], None],
                 guard: Callable[[Callable[[], object]], Callable[[], bool]]) -> None:
        """`guard` makes a trap's callback of a function."""
        self.awaited: Dict[JitObject, Awaited] = {}
        self._memory = memory
        self._on_arrival = on_arrival
        self._guard = guard
        self._calls: List[Trap] = []
        self._returns = ReturnTraps(self._guard(self.look))
        self._writes: Dict[int, WriteTrap] = {}
        self._followers: Dict[gdb.InferiorThread, BranchFollower] = {}
        self._lacks_registers = False
        self._hits = 0
        self._settling: List[Spans] = []
        self._settled_checksum = 0
        self._branches_left = 0

    def expect(self, listed: JitObject, absence: Absence, spans: Spans) -> None:
        self.awaited[listed] = Awaited(absence, spans)
        self._hits = 0
        self._set_traps()

    def forget(self, objects: Iterable[JitObject]) -> None:
        if [listed for listed in list(objects) if self.awaited.pop(listed, None)]:
            self._set_traps()

    def look(self, destinations: Iterable[int] = ()) -> List[Spans]:
        """Reports the code that has come, or that a thread is about to run, and returns where."""
        if not self.awaited:
            return []
        self._hits += 1
        self.forget(listed for listed, (absence, _) in self.awaited.items()
                    if not absence.is_certain and self._hits > PATIENCE_HITS)
        waiting = self._waiting_bytes()
        come = {listed: spans for listed, (_, spans) in self.awaited.items()
                if waiting[listed] is None or
                any(spans.overlaps(address, address + 1) for address in destinations)}
        for listed in come:
            del self.awaited[listed]
        if come:
            self._repair(list(come.values()))
            self._on_arrival(list(come))
        self._set_traps()
        return list(come.values())

    def _waiting_bytes(self) -> Dict[JitObject, Optional[int]]:
        """For each object, a byte that has yet to change."""
        hidden = {address + at for address in (breakpoint_addresses() if self.awaited else ())
                  for at in range(_trap_size())}
        return {listed: absence.first_waiting(self._memory, hidden)
                for listed, (absence, _) in self.awaited.items()}

    def _repair(self, code: List[Spans]) -> None:
        """Where the host has overwritten a breakpoint, writing the same bytes through gdb makes it
        save them and insert the breakpoint again."""
        for address in breakpoint_addresses():
            if any(spans.overlaps(address, address + 1) for spans in code):
                actual = self._memory.read_raw(address, _trap_size())
                if actual not in TRAPS:
                    self._memory.write(address, actual)

    def _set_traps(self) -> None:
        mappings = _mappings() if self.awaited else []
        stores = list(filter(None, (_store_address(mappings, address)
                                    for address in self._waiting_bytes().values() if address)))
        watched = stores[:DEBUG_REGISTERS] if stores and not uses_debug_registers() else []
        for address in self._writes.keys() - set(watched):
            self._writes.pop(address).retire()
        for address in set(watched) - self._writes.keys():
            self._writes[address] = WriteTrap(address, self._guard(self._on_write))
        self._lacks_registers = len(watched) < len(stores)
        if self._lacks_registers and not self._followers:
            self._follow()
        if self.awaited and not self._calls:
            self._calls = [Trap(address, self._guard(self._returns.set))
                           for address in modules.find_functions(MEMORY_CALLS)]
        for trap in self._calls:
            trap.enable(bool(self.awaited))

    def _follow(self) -> None:
        thread = gdb.selected_thread()
        if thread not in self._followers:
            self._followers[thread] = BranchFollower(self._guard(self._on_branch))
        self._followers[thread].run_ahead()

    def _on_write(self) -> None:
        self._settle(self.look())
        if self._settling or self._lacks_registers:
            self._follow()

    def _on_branch(self) -> None:
        thread = gdb.selected_thread()
        follower = self._followers[thread]
        destinations = follower.look_ahead()
        self._settle(self.look(destinations))
        if self._settling or self._lacks_registers:
            follower.wait_at(destinations)
        else:
            self._stop_following()

    def _settle(self, come: List[Spans]) -> None:
        self._settling += come
        if not self._settling:
            return
        self._repair(self._settling)
        checksum = zlib.crc32(b"".join(self._memory.read(start, end - start)
                                       for spans in self._settling for start, end in spans.spans))
        self._branches_left -= 1
        if come or checksum != self._settled_checksum:
            self._settled_checksum, self._branches_left = checksum, SETTLING_BRANCHES
        if self._branches_left <= 0:
            self._settling = []

    def _stop_following(self) -> None:
        while self._followers:
            self._followers.popitem()[1].retire()

    def on_stop(self) -> None:
        """The user may set watchpoints now, which come before ours."""
        self._settling = []
        self._stop_following()
        self.look()
        while self._writes:
            self._writes.popitem()[1].retire()

    def on_resume(self) -> None:
        if self.awaited:
            self._set_traps()

    def close(self) -> None:
        self.awaited.clear()
        self.on_stop()
        self._returns.retire()
        while self._calls:
            self._calls.pop().retire()
