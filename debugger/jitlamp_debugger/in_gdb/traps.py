"""The extension's breakpoints in the process, and keeping gdb's own JIT breakpoint out of it."""
import re
from typing import Callable, Dict, Set

import gdb

from .access import internal_breakpoints
from .console import ask, run

_addresses: Dict[gdb.Progspace, Set[int]] = {}


class AddressFunction(gdb.Function):
    """For jitlamp's own breakpoints: the given address, in the program that it belongs to."""

    # gdb sets a breakpoint in every inferior. In the others, it goes where it does no harm.
    def invoke(self, address: gdb.Value) -> gdb.Value:
        if int(address) in _addresses.get(gdb.current_progspace(), ()):
            return address
        entry = re.search(r"Entry point: (0x\w+)", ask("info files"))
        return gdb.Value(int(entry.group(1), 16) if entry else 0)


class Trap(gdb.Breakpoint):
    """An invisible breakpoint, which stops the program only if `on_hit` returns true."""

    def __init__(self, address: int, on_hit: Callable[[], bool]) -> None:
        self._space = gdb.current_progspace()
        self._on_hit = on_hit
        _addresses.setdefault(self._space, set()).add(address)
        super().__init__(f"*$_jitlamp_address({address})", internal=True)

    def stop(self) -> bool:
        return gdb.current_progspace() == self._space and self._on_hit()

    def remove(self) -> None:
        if self.is_valid():
            self.delete()


def forget_addresses(space: gdb.Progspace) -> None:
    _addresses.pop(space, None)


def delete_jit_breakpoints(addresses: Set[int]) -> None:
    """gdb refuses a negative number but not a variable that holds one. It makes the breakpoint
    again whenever it loads or unloads a file."""
    for number, address in internal_breakpoints("jit events"):
        if address in addresses:
            gdb.set_convenience_variable("_jitlamp_number", number)
            run("delete $_jitlamp_number")
