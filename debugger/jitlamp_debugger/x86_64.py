"""x86-64's branches, in AT&T syntax."""
import re

from .branches import Branch, Instruction, Machine

_PREFIXES = r"bnd|notrack|rep\w*|addr32|data16|[cd]s|rex\S*"
_INSTRUCTION = re.compile(rf"\s*(?:(?:{_PREFIXES}) +)*(\S*) *(\S*)")
_MEMORY = re.compile(r"\*(?:%([fg]s):)?(-?0x\w+)?(?:\((?:%(\w+))?(?:,%(\w+),(\d))?\))?")
_FAULTS = re.compile(r"ud[012]|int3|hlt|\(bad\)|l(?:jmp|call|ret)\w?|iret\w?")


def _target(operand: str, following: int, machine: Machine) -> int:
    if not operand.startswith("*"):
        return int(operand, 16)
    memory = _MEMORY.fullmatch(operand)
    if not memory:
        return machine.register(operand[len("*%"):])
    segment, offset, base, index, scale = memory.groups()
    address = int(offset or "0", 16)
    if segment:
        address += machine.register(f"{segment}_base")
    if base:
        address += following if base == "rip" else machine.register(base)
    if index:
        address += machine.register(index) * int(scale)
    return machine.word_at(address % (1 << 64))


def branch(instruction: Instruction) -> Branch:
    parts = _INSTRUCTION.match(instruction.text)
    mnemonic, operand = parts.groups() if parts else ("", "")
    following = instruction.following
    if _FAULTS.fullmatch(mnemonic):
        return lambda _machine: []
    if mnemonic in ("ret", "retq"):
        return lambda machine: [machine.word_at(machine.register("rsp"))]
    if mnemonic in ("call", "callq", "jmp", "jmpq"):
        return lambda machine: [_target(operand, following, machine)]
    if mnemonic.startswith(("j", "loop")):
        return lambda machine: [_target(operand, following, machine), following]
    return None
