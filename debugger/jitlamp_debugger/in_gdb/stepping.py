"""Lets `step` enter code that is not loaded yet.

gdb decides whether to step over a function as soon as it lands in it, and only a watchpoint's
callback runs before that. So one watches the program counter while gdb single-steps anyway. It
would make gdb single-step through calls too, so it sleeps whenever gdb means to run to an
address."""
from typing import Callable, Dict

import gdb

from .access import internal_breakpoints
from .traps import Trap

# Other threads are single-stepped too. If only they move, ours is waiting for them in the kernel.
PATIENCE_STEPS = 200


class StepWatch(gdb.Breakpoint):
    def __init__(self, on_instruction: Callable[[], None], on_return: Callable[[], None]) -> None:
        self._stepper = gdb.selected_thread()
        self._on_instruction = on_instruction
        self._on_return = on_return
        self._alarms: Dict[int, Trap] = {}
        self._address = gdb.newest_frame().pc()
        self._steps_of_others = 0
        super().__init__("$pc", gdb.BP_WATCHPOINT, gdb.WP_WRITE, internal=True)

    def stop(self) -> bool:
        if gdb.selected_thread() == self._stepper:
            self._steps_of_others = 0
            self._address = gdb.newest_frame().pc()
            targets = internal_breakpoints("step resume")
            if targets:
                self._sleep_until(targets[0][1])
            else:
                self._on_instruction()
            return False
        self._steps_of_others += 1
        if self._steps_of_others >= PATIENCE_STEPS:
            instruction = gdb.selected_inferior().architecture().disassemble(self._address)[0]
            self._sleep_until(self._address + instruction["length"])
        return False

    def _sleep_until(self, address: int) -> None:
        self.enabled = False
        if address not in self._alarms:
            self._alarms[address] = Trap(address, self._wake)

    def _wake(self) -> bool:
        if not self.enabled and gdb.selected_thread() == self._stepper:
            self._steps_of_others = 0
            self.enabled = True
            self._on_return()
        return False

    def remove(self) -> None:
        for alarm in self._alarms.values():
            alarm.remove()
        if self.is_valid():
            self.delete()
