"""The user's breakpoints: what each asks for, and where each has ended up."""
import functools
import itertools
import os
import re
from typing import Callable, Dict, FrozenSet, Iterator, NamedTuple, Optional, Set, Tuple

import gdb

from ..wants import Want, want_function, want_line, want_symbol
from .console import say
from .internals import Unseen, disable_location, dprintf_addresses

_COMMENT = re.compile(rb"\s*($|//|/\*|\*|#|--|;|@)")
_BARE = re.compile(r"\w+|[^()<>]*:\d+")
_QUOTED = r"""'[^']*'|"[^"]*\""""
_PART = re.compile(rf"(?:{_QUOTED}|::|\[abi:\w*\]|[^:])+", re.DOTALL)
_OPTION = re.compile(rf"(?:^|\s)-(s|f|li|la|q)[a-z]*\b\s*((?:{_QUOTED}|(?!\s-[a-z]).)*)", re.DOTALL)


def _unquote(text: str) -> str:
    text = text.strip()
    return text[1:-1] if re.fullmatch(_QUOTED, text) else text


def _linespec(location: str) -> str:
    """FILE:LINE, FUNCTION and the like, from either of gdb's notations."""
    if not location.startswith("-"):
        return location
    options = {key: value.strip() for key, value in _OPTION.findall(location)}
    if "f" not in options and "li" in options:
        return f"'{_unquote(options.get('s', ''))}':{options['li']}"
    name = _unquote(options.get("f", "") or options.get("q", ""))
    # gdb gives the name back without its quotes, and in a linespec a colon would end it.
    return f"'{name}'" if len(_PART.findall(name)) > 1 else name


@functools.lru_cache(maxsize=None)
def wants_of(location: str) -> Tuple[Want, ...]:
    if location.startswith(("*", "-probe")):
        return ()
    linespec = _linespec(location)
    parts = [_unquote(part) for part in _PART.findall(linespec)]
    if len(parts) == 2 and parts[1].isdecimal():
        return (want_line(linespec, parts[0], int(parts[1])),)
    # In FILE:FUNCTION or FUNCTION:LABEL, only gdb can tell which part is the function.
    return tuple(want_function(linespec, part) for part in parts or [""])


def _is_in_code(breakpoint: gdb.Breakpoint) -> bool:
    return breakpoint.type in (gdb.BP_BREAKPOINT, gdb.BP_HARDWARE_BREAKPOINT)


def code_breakpoints() -> Iterator[gdb.Breakpoint]:
    return (breakpoint for breakpoint in gdb.breakpoints()
            if breakpoint.visible and _is_in_code(breakpoint))


def _location(breakpoint: gdb.Breakpoint) -> str:
    try:
        return str(breakpoint.location or "*")
    except UnicodeDecodeError as error:
        return os.fsdecode(error.object)


class Needs(NamedTuple):
    """What gdb must have loaded while the program runs, for its breakpoints to work."""
    wants: FrozenSet[Want] = frozenset()
    is_everything: bool = False  # a condition looks at the callers, or may look at anything
    has_addresses: bool = False  # a breakpoint names no function or line
    has_expressions: bool = False  # one is more than a bare name or line


def needs_of(unseen: Unseen, deleted: Optional[gdb.Breakpoint] = None) -> Needs:
    enabled = [breakpoint for breakpoint in gdb.breakpoints()
               if breakpoint.visible and breakpoint.enabled and breakpoint is not deleted]
    locations = [*(_location(breakpoint) for breakpoint in enabled if _is_in_code(breakpoint)),
                 *unseen.dprintfs.values()]
    expressions = " ".join([unseen.expressions,
                            *(breakpoint.condition or "" for breakpoint in enabled)])
    wants = {want for location in locations for want in wants_of(location)}
    wants.update(map(want_symbol, re.findall(r"(?<![\w$])[A-Za-z_]\w*", expressions)))
    return Needs(frozenset(wants), bool(re.search(r"\$\w*caller\w* *\(", expressions)) or
                 any(hasattr(breakpoint, "stop") for breakpoint in enabled),
                 not all(map(wants_of, locations)),
                 bool(expressions.strip()) or not all(map(_BARE.fullmatch, locations)))


def has_several_locations() -> bool:
    return any(breakpoint.enabled and len(breakpoint.locations) > 1
               for breakpoint in code_breakpoints())


def _is_only_comment(symtab: gdb.Symtab, first: int, end: int) -> bool:
    """Are those lines blank, comments or decorators, in any of the usual languages?"""
    try:
        with open(symtab.fullname(), "rb") as file:
            lines = list(itertools.islice(file, first - 1, end - 1))
    except (OSError, UnicodeError):
        return False
    return len(lines) == end - first and all(map(_COMMENT.match, lines))


def belongs_at(address: int, line: int) -> bool:
    """gdb moves a breakpoint on to the next line that has code, even in another function. While the
    right function is not yet compiled, that is some other one."""
    found = gdb.find_pc_line(address)
    if found.line == line or found.symtab is None:
        return True
    block = gdb.block_for_pc(address)
    while block is not None and block.function is None:
        block = block.superblock
    if block is None:  # the unit has lines and no functions, so it stands for one
        return bool(min(found.symtab.linetable().source_lines(), default=0) <= line)
    return block.function.line <= line or _is_only_comment(found.symtab, line, block.function.line)


def _line_of(location: str) -> int:
    return max((want.line for want in wants_of(location)), default=0)


class MovedLocations:
    """Disables the locations in generated code that gdb has moved into another function."""

    def __init__(self, is_generated: Callable[[int], bool]) -> None:
        self.dprintfs: Dict[int, str] = {}
        self._is_generated = is_generated
        self._checked: Set[Tuple[int, int]] = set()  # so that the user can enable one again
        self._told: Set[int] = set()

    def disable(self) -> None:
        checked, self._checked = self._checked, set()

        def has_moved(number: int, line: int, address: int) -> bool:
            if not self._is_generated(address):
                return False
            self._checked.add((number, address))
            if (number, address) in checked or belongs_at(address, line):
                return False
            self._tell(number, line)
            return True

        for breakpoint in code_breakpoints():
            line = _line_of(_location(breakpoint))
            for location in breakpoint.locations if line else ():
                if has_moved(breakpoint.number, line, location.address):
                    location.enabled = False
        for number, linespec in self.dprintfs.items():
            line = _line_of(linespec)
            addresses = dprintf_addresses(number) if line else []
            for index, address in enumerate(addresses):
                if has_moved(number, line, address):
                    disable_location(number, index, len(addresses))

    def _tell(self, number: int, line: int) -> None:
        if number not in self._told:
            self._told.add(number)
            say(f"breakpoint {number} waits for a function that spans line {line}; the next "
                "compiled line is in another one")
