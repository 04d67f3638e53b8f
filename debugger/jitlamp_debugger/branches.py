"""Where an instruction can send the program, read from a debugger's disassembly of it."""
from typing import Callable, List, NamedTuple, Optional


class Instruction(NamedTuple):
    text: str
    following: int  # the address of the next one


class Machine(NamedTuple):
    """A thread that is about to run the instruction."""
    register: Callable[[str], int]
    word_at: Callable[[int], int]


# None for an instruction that only goes on to the next. Otherwise a way to find its destinations,
# of which there are none if it faults or is not understood.
Branch = Optional[Callable[[Machine], List[int]]]
