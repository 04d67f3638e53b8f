"""Finds the JIT symbols of each executable and library. gdb's Python cannot ask for one module's
own, and several may have them."""
import mmap
import os
from typing import Dict, Iterable, NamedTuple, Optional, Sequence, Set

import gdb

from ..elf import Damaged, Elf
from ..embedded import HOOK_SYMBOL, STATE_SYMBOL
from ..plain import DESCRIPTOR_SYMBOL, REGISTER_SYMBOL
from .internals import text_addresses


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


def _offsets(name: str, parts: Iterable[bytes]) -> Dict[str, int]:
    """From .text, of the file's symbols that have one of these in their names."""
    try:
        with open(_local_path(name), "rb") as file, \
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            elf = Elf(lambda offset, length: data[offset:offset + length], len(data))
            text = elf.find(b".text")
            return {} if text is None else {
                os.fsdecode(symbol.name): symbol.value - elf.sections[text].address
                for part in parts for symbol in elf.symbols_containing(part)}
    except (OSError, ValueError, Damaged):
        return {}


def scan(name: str) -> Optional[Dict[str, int]]:
    """The JIT symbols' offsets, or None for a file that has no JIT."""
    offsets = _offsets(name, (b"__jit_debug_", b"jitlamp_debugger_"))
    return offsets if offsets.keys() & {DESCRIPTOR_SYMBOL, STATE_SYMBOL} else None


def has_symbol(name: str, symbol: str) -> bool:
    return symbol in _offsets(name, [os.fsencode(symbol)])


def locate(name: str, offsets: Dict[str, int]) -> Optional[Module]:
    """Where gdb now takes the module to be. An executable moves once more as it starts."""
    for path, address in text_addresses().items():
        if os.path.realpath(_local_path(path)) == os.path.realpath(_local_path(name)):
            return Module(*(offsets[symbol] + address if symbol in offsets else 0
                            for symbol in (DESCRIPTOR_SYMBOL, REGISTER_SYMBOL, STATE_SYMBOL,
                                           HOOK_SYMBOL)))
    return None


def find_functions(names: Sequence[str]) -> Set[int]:
    """In the files that have the first of them, as libc does or a static program."""
    return {address + offset for path, address in text_addresses().items()
            if names[0] in _offsets(path, [os.fsencode(names[0])])
            for name, offset in _offsets(path, map(os.fsencode, names)).items() if name in names}
