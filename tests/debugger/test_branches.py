"""The destinations that `step` looks ahead to, from gdb's disassembly."""
from typing import List, Optional

import pytest

from jitlamp_debugger import aarch64, x86_64
from jitlamp_debugger.branches import Instruction, Machine

NEXT = 0x5000
LOADED = 1 << 40  # added to an address, it gives the word there
REGISTERS = {"rax": 0x100, "r11": 0x200, "rsp": 0x300, "fs_base": 0x400,
             "x3": 0x100, "x16": 0xab << 56 | 0x200, "x30": 0x300}
MACHINE = Machine(REGISTERS.__getitem__, lambda address: LOADED + address)


@pytest.mark.parametrize("text, destinations", [
    ("mov    %rsp,%rbp", None),
    ("rep stos %rax,%es:(%rdi)", None),
    ("lea    0x10(%rip),%rax        # 0x5010 <call>", None),
    ("ud2", []),
    ("(bad)", []),
    ("call   0x1234 <f(int, int)+4>", [0x1234]),
    ("bnd jmp 0x1234", [0x1234]),
    ("jne    0x1234 <f+4>", [0x1234, NEXT]),
    ("call   *%r11", [0x200]),
    ("notrack jmp *%rax", [0x100]),
    ("call   *(%rax)", [LOADED + 0x100]),
    ("call   *-0x8(%rax,%r11,8)", [LOADED + 0x10f8]),
    ("jmp    *0x20(,%rax,8)", [LOADED + 0x820]),
    ("jmp    *0x2f(%rip)        # 0x502f <got>", [LOADED + 0x502f]),
    ("call   *%fs:0x10", [LOADED + 0x410]),
    ("repz ret", [LOADED + 0x300]),
    ("ret    $0x8", [LOADED + 0x300])])
def test_x86_64(text: str, destinations: Optional[List[int]]) -> None:
    branch = x86_64.branch(Instruction(text, NEXT))
    assert (branch and branch(MACHINE)) == destinations


@pytest.mark.parametrize("text, destinations", [
    ("bic\tx0, x1, x2", None),
    ("bti\tc", None),
    ("udf\t#0", []),
    ("bl\t0x1234 <f+4>", [0x1234]),
    ("b.ne\t0x1234 <f+4>  // b.any", [0x1234, NEXT]),
    ("b.eq\t0x1234  // b.none", [0x1234, NEXT]),
    ("tbnz\tw0, #31, 0x1234", [0x1234, NEXT]),
    ("blr\tx3", [0x100]),
    ("braa\tx16, x3", [0x200]),
    ("ret", [0x300]),
    ("retaa", [0x300])])
def test_aarch64(text: str, destinations: Optional[List[int]]) -> None:
    branch = aarch64.branch(Instruction(text, NEXT))
    assert (branch and branch(MACHINE)) == destinations
