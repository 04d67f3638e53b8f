"""The extension's own breakpoints and watchpoints, which the user does not see."""
import re
from typing import Callable, Dict, List, Set

import gdb

from .internals import ask, make_safe_to_step_over

OnHit = Callable[[], bool]  # the program stops if it returns true

_addresses: Dict[gdb.Progspace, Set[int]] = {}
_retired: List["_Hidden"] = []


class AddressFunction(gdb.Function):
    """For jitlamp's own breakpoints: the given address, in the program that it belongs to."""

    # gdb sets a breakpoint in every inferior. In the others, it goes where it does no harm.
    def invoke(self, address: gdb.Value) -> gdb.Value:
        if int(address) in _addresses.get(gdb.current_progspace(), ()):
            return address
        entry = re.search(r"Entry point: (0x\w+)", ask("info files"))
        return gdb.Value(int(entry.group(1), 16) if entry else 0)


class _Hidden(gdb.Breakpoint):
    enabled: bool

    def __init__(self, where: str, kind: int, on_hit: OnHit) -> None:
        self._space = gdb.current_progspace()
        self._on_hit = on_hit
        super().__init__(where, kind, internal=True)

    def stop(self) -> bool:
        return self.enabled and gdb.current_progspace() == self._space and self._on_hit()

    def enable(self, is_enabled: bool) -> None:
        if self.is_valid() and self.enabled != is_enabled:
            self.enabled = is_enabled

    def remove(self) -> None:
        if self.is_valid():
            self.delete()

    def retire(self) -> None:
        """gdb cannot lose a breakpoint while it handles a hit of it, so this one goes later."""
        self.enable(False)
        _retired.append(self)


class Trap(_Hidden):
    def __init__(self, address: int, on_hit: OnHit) -> None:
        _addresses.setdefault(gdb.current_progspace(), set()).add(address)
        make_safe_to_step_over(address)
        super().__init__(f"*$_jitlamp_address({address})", gdb.BP_BREAKPOINT, on_hit)


class WriteTrap(_Hidden):
    """Hit when the program has changed the byte at an address. It takes a debug register."""

    def __init__(self, address: int, on_hit: OnHit) -> None:
        with gdb.with_parameter("language", "c"):
            super().__init__(f"*(char *){address}", gdb.BP_WATCHPOINT, on_hit)


class ReturnTraps:
    """Calls back when the function that a thread has just entered returns."""

    def __init__(self, on_return: Callable[[], object]) -> None:
        self._on_return = on_return
        self._traps: Dict[int, Trap] = {}
        self._waiting: Dict[int, Set[gdb.InferiorThread]] = {}

    def set(self) -> None:
        address = gdb.newest_frame().older().pc()
        if address not in self._traps:
            self._traps[address] = Trap(address, lambda: self._on_hit(address))
        self._waiting.setdefault(address, set()).add(gdb.selected_thread())
        self._traps[address].enable(True)

    def _on_hit(self, address: int) -> bool:
        self._waiting[address].discard(gdb.selected_thread())
        self._traps[address].enable(bool(self._waiting[address]))
        self._on_return()
        return False

    def retire(self) -> None:
        while self._traps:
            self._traps.popitem()[1].retire()
        self._waiting.clear()


def remove_retired() -> None:
    while _retired:
        _retired.pop().remove()


def forget_addresses(space: gdb.Progspace) -> None:
    _addresses.pop(space, None)
