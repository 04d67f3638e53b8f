"""Lets `step` enter code that is not loaded yet.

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
from .access import InferiorMemory, internal_breakpoints
from .console import ask, forgiving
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
    is_x86 = "x86-64" in frame.architecture().name()
    decode: Callable[[Instruction], Branch] = x86_64.branch if is_x86 else aarch64.branch
    address = frame.pc()
    with gdb.with_parameter("disassembly-flavor", "att") if is_x86 else contextlib.nullcontext():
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


class StepFollower:
    def __init__(self, on_arrival: Callable[[], None], on_return: Callable[[], None]) -> None:
        self._stepper = gdb.selected_thread()
        self._on_arrival = on_arrival
        self._on_return = on_return
        self._traps: Dict[int, Trap] = {}
        self._run_ahead()

    def _run_ahead(self) -> None:
        try:
            addresses = _where_to_look_next(gdb.newest_frame())
        except (Damaged, gdb.error, ValueError):
            addresses = []  # the program is about to fault
        self._wait_at(addresses)

    def _wait_at(self, addresses: List[int]) -> None:
        for address in set(addresses) - self._traps.keys():
            self._traps[address] = Trap(address, self._on_hit)
        for address, trap in self._traps.items():
            if trap.enabled != (address in addresses):
                trap.enabled = address in addresses

    def _on_hit(self) -> bool:
        if gdb.selected_thread() != self._stepper:
            return False
        targets = [address for _, address in internal_breakpoints("step resume")]
        if targets and gdb.newest_frame().pc() not in targets:
            self._wait_at(targets)
            return False
        if targets:
            self._on_return()
        self._on_arrival()
        self._run_ahead()
        return False

    def remove(self) -> None:
        for trap in self._traps.values():
            trap.remove()
