"""Follows a thread from branch to branch, which lets `step` enter code that is not loaded yet.

gdb decides whether to step over a function as soon as it lands in it, and only a breakpoint's
callback runs before that. So traps run ahead of the thread: one on its next branch, and from there
one on each destination. While gdb runs to an address, the only trap is at that address.

A watchpoint on $pc would be simpler, but makes gdb single-step every thread, and those that are
running report a stray SIGTRAP once it is disabled."""
import contextlib
import os
import re
import struct
from typing import Callable, Dict, List

import gdb

from .. import aarch64, x86_64
from ..branches import Branch, Instruction, Machine
from ..elf import Damaged
from .access import InferiorMemory
from .internals import ask, forgiving, internal_breakpoints, is_x86_64
from .traps import Trap

LOOKAHEAD_INSTRUCTIONS = 64


def _instruction_at(frame: gdb.Frame, address: int) -> Instruction:
    try:
        found = frame.architecture().disassemble(address)[0]
        return Instruction(found["asm"], address + found["length"])
    except UnicodeDecodeError as error:  # it refers to a name that is not text
        listing = ask(forgiving(f"disassemble /r {address},+1"))
        code = re.findall(r":\t([0-9a-f ]+)\t", listing)[0]
        return Instruction(os.fsdecode(error.object), address + len(bytes.fromhex(code)))


def _where_to_look_next(frame: gdb.Frame) -> List[int]:
    memory = InferiorMemory()
    machine = Machine(register=lambda name: int(frame.read_register(name)) % (1 << 64),
                      word_at=lambda address: int(struct.unpack("<Q", memory.read(address, 8))[0]))
    is_x86 = is_x86_64()
    decode: Callable[[Instruction], Branch] = x86_64.branch if is_x86 else aarch64.branch
    address = frame.pc()
    is_intel = is_x86 and gdb.parameter("disassembly-flavor") != "att"
    with gdb.with_parameter("disassembly-flavor", "att") if is_intel else contextlib.nullcontext():
        for count in range(LOOKAHEAD_INSTRUCTIONS):
            instruction = _instruction_at(frame, address)
            branch = decode(instruction)
            if branch:
                addresses = [address] if count else branch(machine)
                break
            address = instruction.following
        else:
            addresses = [address]
    for address in addresses:
        memory.read(address, 1)  # gdb abandons the command if it cannot insert a trap
    return addresses


class BranchFollower:
    """For the selected thread. It has no trap until it is told where to wait."""

    def __init__(self, on_hit: Callable[[], object]) -> None:
        self._thread = gdb.selected_thread()
        self._on_hit = on_hit
        self._traps: Dict[int, Trap] = {}

    def look_ahead(self) -> List[int]:
        """The thread's next branch, or if it is at one, the destinations."""
        try:
            return _where_to_look_next(gdb.newest_frame())
        except (Damaged, gdb.error, ValueError):
            return []  # the program is about to fault

    def wait_at(self, addresses: List[int]) -> None:
        for address in set(addresses) - self._traps.keys():
            self._traps[address] = Trap(address, self._hit)
        for address, trap in self._traps.items():
            trap.enable(address in addresses)

    def run_ahead(self) -> None:
        self.wait_at(self.look_ahead())

    def _hit(self) -> bool:
        if gdb.selected_thread() == self._thread:
            self._on_hit()
        return False

    def retire(self) -> None:
        for trap in self._traps.values():
            trap.retire()


class StepFollower(BranchFollower):
    def __init__(self, on_arrival: Callable[[], None], on_return: Callable[[], None]) -> None:
        super().__init__(self._on_branch)
        self._on_arrival = on_arrival
        self._on_return = on_return
        self.run_ahead()

    def _on_branch(self) -> None:
        targets = [address for _, address in internal_breakpoints("step resume") or ()]
        if targets and gdb.newest_frame().pc() not in targets:
            self.wait_at(targets)
            return
        if targets:
            self._on_return()
        self._on_arrival()
        self.run_ahead()
