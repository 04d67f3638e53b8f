"""AArch64's branches."""
import re

from .branches import Branch, Instruction

_ADDRESS_BITS = (1 << 48) - 1  # a signed pointer has its code above them


def branch(instruction: Instruction) -> Branch:
    # A symbol or a comment may follow the operands.
    mnemonic, *operands = re.findall(r"[\w.]+", re.split("<|//", instruction.text)[0]) or [""]
    if mnemonic in ("udf", "brk", "hlt", ".inst"):
        return lambda _machine: []
    if re.fullmatch(r"(?:bl?r|ret)(?:a[ab]z?)?", mnemonic):
        name = operands[0] if operands else "x30"
        return lambda machine: [machine.register(name) & _ADDRESS_BITS]
    if mnemonic in ("b", "bl"):
        return lambda _machine: [int(operands[-1], 16)]
    if re.fullmatch(r"bc?\.\w+|[ct]bn?z", mnemonic):
        return lambda _machine: [int(operands[-1], 16), instruction.following]
    return None
