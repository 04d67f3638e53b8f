"""Finds the JIT symbols of each executable and library. gdb's Python cannot ask for one module's
own, and several may have them."""
import mmap
import os
import re
from typing import Dict, NamedTuple, Optional

import gdb

from ..elf import Damaged, Elf
from ..embedded import HOOK_SYMBOL, STATE_SYMBOL
from ..plain import DESCRIPTOR_SYMBOL, REGISTER_SYMBOL
from .console import ask


class Module(NamedTuple):
    """Addresses, which are 0 for a symbol that it lacks."""
    descriptor: int
    register: int
    state: int
    hook: int


def _local_path(name: str) -> str:
    if name.startswith("target:"):  # in another mount namespace
        return f"/proc/{gdb.selected_inferior().pid}/root/{name[len('target:'):]}"
    return name


def scan(name: str) -> Optional[Dict[str, int]]:
    """The symbols' offsets from .text, or None for a file that has no JIT."""
    try:
        with open(_local_path(name), "rb") as file, \
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            elf = Elf(lambda offset, length: data[offset:offset + length], len(data))
            symbols = {os.fsdecode(symbol.name): symbol.value
                       for part in (b"__jit_debug_", b"jitlamp_debugger_")
                       for symbol in elf.symbols_containing(part)}
            text = elf.find(b".text")
    except (OSError, ValueError, Damaged):
        return None
    if text is None or not symbols.keys() & {DESCRIPTOR_SYMBOL, STATE_SYMBOL}:
        return None
    return {symbol: value - elf.sections[text].address for symbol, value in symbols.items()}


def locate(name: str, offsets: Dict[str, int]) -> Optional[Module]:
    """Where gdb now takes the module to be. An executable moves once more as it starts."""
    for path, address in re.findall(r"file:\s+`(.*)',\s+file type.*\n.*?(0x\w+)->",
                                    ask("maint info sections -all-objects .text")):
        if os.path.realpath(_local_path(path)) == os.path.realpath(_local_path(name)):
            return Module(*(offsets[symbol] + int(address, 16) if symbol in offsets else 0
                            for symbol in (DESCRIPTOR_SYMBOL, REGISTER_SYMBOL, STATE_SYMBOL,
                                           HOOK_SYMBOL)))
    return None
