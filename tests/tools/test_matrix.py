"""Every byte of code in every build of the matrix gets llvm-symbolizer's frames.

Where the two differ, a rule below says why, and checks our answer against the symbol table."""
import json
import os

import pytest

from support import JITLAMP
from tools import elf, matrix
from tools.answers import Frame, ask, frames, lines_of, llvm_frames

UNKNOWN = [Frame("??", "??", 0, 0)]


def source_locations(stack):
    return [frame[1:] for frame in stack]


class Oracle:
    def __init__(self, path):
        self.is_folded = path.parent.name.endswith(("icf", "rust-v0"))
        self.is_relinked = "relocatable" in path.parent.name
        self.symbols = {}
        for symbol in elf.symbols(path):
            self.symbols.setdefault(symbol.name, []).append(symbol)
        self.sections = [each for each in elf.sections(path) if "X" in each.flags]

    def named(self, frame):
        return self.symbols.get(frame.function, [])

    def ends_with_its_section(self, address, ours, theirs):
        """LLVM lets a symbol without a size, such as _init, run on into the PLT."""
        start = max(each.address for each in self.sections if each.address <= address)
        return ours == UNKNOWN and len(theirs) == 1 and not theirs[0].line and any(
            not symbol.size and symbol.address < start for symbol in self.named(theirs[0]))

    def is_a_function_around_a_label(self, address, ours, theirs):
        """LLVM names a label, and jitlamp the function that holds it."""
        return source_locations(ours) == source_locations(theirs) and any(
            function.address < label.address <= address < function.address + function.size
            for function in self.named(ours[-1]) for label in self.named(theirs[-1])
            if not label.size)

    def is_the_folded_function_with_those_lines(self, address, ours, theirs):
        """Of the functions that a linker folded, LLVM names the last, with another's lines."""
        return self.is_folded and source_locations(ours) == source_locations(theirs) and any(
            one.address == other.address <= address < one.address + one.size
            for one in self.named(ours[-1]) for other in self.named(theirs[-1]))

    def is_a_helper_that_linking_made_local(self, address, ours, theirs):
        """The oracle's linked copy then gives it the name of an object as its file."""
        return self.is_relinked and "get_pc_thunk" in theirs[0].function and ours == [
            theirs[0]._replace(file="??")]

    def explains(self, *difference):
        return any(rule(*difference) for rule in (
            self.ends_with_its_section, self.is_a_function_around_a_label,
            self.is_the_folded_function_with_those_lines, self.is_a_helper_that_linking_made_local))


def frames_by_section(path, linked):
    """An object's frames, under the addresses that its sections have in `linked`."""
    answers = {}
    for section in elf.sections(path):
        if "X" in section.flags and section.size:
            start = elf.section(linked, section.name).address
            result = ask(JITLAMP, "symbolize", "--json", "-i", "-e", path, "-j", section.name,
                         input=lines_of(range(section.size)))
            assert result.errors == ""
            for offset, line in enumerate(result.output.splitlines()):
                answers[start + offset] = [
                    Frame(frame["function"] or "??", os.path.normpath(frame["file"] or "??"),
                          frame["line"] or 0, frame["column"])
                    for frame in json.loads(line)["frames"]] or UNKNOWN
    return answers


@pytest.mark.parametrize("case", matrix.CASES, ids=str)
def test_every_address_agrees_with_llvm(case):
    if "relocatable" in case.name:
        ours = frames_by_section(case.program, case.unpackaged)
    else:
        ours = frames(case.program, elf.code_addresses(case.program))
    theirs = llvm_frames(case.unpackaged, list(ours))
    oracle = Oracle(case.unpackaged)
    differences = [(hex(address), ours[address], theirs[address]) for address in ours
                   if ours[address] != theirs[address]
                   and not oracle.explains(address, ours[address], theirs[address])]
    assert differences[:3] == []
    # Two tools that both read nothing would agree too.
    assert any(stack[0].line and (len(stack) > 1 or not case.is_sample) for stack in ours.values())
