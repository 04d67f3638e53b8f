"""Our breakpoints on the hooks of the JIT interface, which take the place of gdb's own.

gdb's breakpoint must load nothing. Whenever it may exist, ours at the same address runs first
and cancels the action. gdb's cannot be deleted while it is being hit, so that waits until the hook
returns. After that ours are disabled, unless the session has a use for notifications."""
import struct
from typing import Callable, Collection, Dict, NamedTuple, Optional

from ..objects import DESCRIPTOR, Memory
from .internals import delete_jit_breakpoints
from .traps import OnHit, ReturnTraps, Trap

JIT_REGISTER = 1
JIT_UNREGISTER = 2
ACTION_AT = 4


class Notification(NamedTuple):
    action: int
    entry: int


class HookBreakpoints:
    def __init__(self, memory: Memory, is_wanted: Callable[[], bool]) -> None:
        self.may_have_missed = True  # a notification; the caller resets this
        self._memory = memory
        self._is_wanted = is_wanted
        self._traps: Dict[int, Trap] = {}
        self._returns = ReturnTraps(self.disable_if_unneeded)
        self._gdb_may_listen = True
        self._are_enabled = True

    def add(self, hook: int, on_hit: OnHit) -> None:
        if hook not in self._traps:
            self._traps[hook] = Trap(hook, on_hit)
        self.may_have_missed = True
        self.enable()

    def remove(self, hook: int) -> None:
        self._returns.retire()
        self.may_have_missed = True
        if hook in self._traps:
            self._traps.pop(hook).remove()

    def enable(self) -> None:
        """For whenever gdb may have made its breakpoint again."""
        self._gdb_may_listen = True
        self._set_enabled(True)

    def disable_if_unneeded(self) -> None:
        if self._gdb_may_listen:
            self._gdb_may_listen = not delete_jit_breakpoints(self._traps.keys())
        self._set_enabled(self._gdb_may_listen or self._is_wanted())

    def _set_enabled(self, are_enabled: bool) -> None:
        self._are_enabled = are_enabled
        self.may_have_missed |= not are_enabled
        for trap in self._traps.values():
            trap.enable(are_enabled)

    def start_listening(self) -> None:
        """The caller has just read the lists."""
        self.may_have_missed = not self._are_enabled

    def take(self, descriptors: Collection[int]) -> Optional[Notification]:
        """At a hit. An executable's descriptor stands for its libraries' too, if they were bound to
        it, so the first of these that has an action is the one."""
        if self._gdb_may_listen:
            self._returns.set()
        else:
            self._set_enabled(self._is_wanted())
        for descriptor in descriptors:
            _, action, entry, _ = DESCRIPTOR.unpack(self._memory.read(descriptor, DESCRIPTOR.size))
            if action and self._gdb_may_listen:
                self._memory.write(descriptor + ACTION_AT, struct.pack("<I", 0))
            if action:
                return Notification(action, entry)
        return None
