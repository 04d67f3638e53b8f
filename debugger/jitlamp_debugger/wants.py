"""What a breakpoint asks for, reduced to something that can be matched without a debugger.

A match only makes an object a candidate, and the debugger has the last word. So a want may match
too much, and never too little."""
import os
import re
from typing import List, NamedTuple

_JULIA_SYMBOL = re.compile(rb"(?:julia|japi[13])_(.+)_\d+", re.DOTALL)


class Want(NamedTuple):
    location: str  # as the debugger takes it; empty if it is not to be asked
    text: bytes  # a file's base name, or a function's unqualified name; empty matches anything
    line: int = 0  # 0 for a function

    @property
    def word(self) -> bytes:
        """A part of `text` that every match has too: debuggers ignore some spaces in a name."""
        words: List[bytes] = [] if self.line else re.findall(rb"\w+", self.text)
        return max(words, key=len, default=self.text)


def want_line(location: str, path: str, line: int) -> Want:
    return Want(location, os.fsencode(os.path.basename(path)), max(line, 1))


def want_function(location: str, name: str) -> Want:
    if re.search(r"\boperator\b", name):  # it has many spellings, and another when mangled
        return Want(location, b"")
    # Debuggers normalise parameters and template arguments, and let scopes be left out.
    plain = re.sub(r"(?<=\w)(?:\[abi:\w*\])*[<(].*?(::|$)", r"\1", name, flags=re.DOTALL)
    return Want(location, os.fsencode(plain.rpartition("::")[2].strip()))


def want_symbol(name: str) -> Want:
    """For a word of an expression, which may be the name of a function or a global."""
    return Want("", os.fsencode(name))


def source_name(symbol: bytes) -> bytes:
    """The name in the source, where a runtime wraps it in a way that debuggers do not know. Julia
    calls one compiled version of `later` julia_later_121. Empty for any other symbol."""
    found = _JULIA_SYMBOL.fullmatch(symbol)
    return found.group(1) if found else b""
