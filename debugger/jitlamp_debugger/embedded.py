"""A copy of the jitlamp library in the process. src/format/jit_interface.h defines the layouts."""
import itertools
import struct
from typing import Collection, Dict, Iterable, List, NamedTuple, Protocol, Set

from .elf import Damaged
from .objects import MAX_LIST_ENTRIES, JitObject, Memory
from .wants import Want

STATE_SYMBOL = "jitlamp_debugger_state"
HOOK_SYMBOL = "jitlamp_debugger_hook"

VERSION = 2
FEW_PATTERNS = 64
PATTERN_COUNT = 1024
PATTERN_BYTES = 59

_STATE = struct.Struct("<I4xQQQQQ")  # version, the two anchors, the event; the patterns follow
_PATTERN = struct.Struct(f"<IB{PATTERN_BYTES}s")
_LISTED = struct.Struct("<Q8xQQQ")  # next entry, address, size, revision; `held` follows
_EVERYTHING = struct.pack("<Q", 1 << 32)
_ANY_MOVE = _PATTERN.pack(0, 0, b"")
TRAPS = (b"\xcc", b"\x00\x00\x20\xd4")  # x86-64's and AArch64's


class State(NamedTuple):
    version: int
    first_anchor: int
    last_anchor: int
    event_start: int
    event_end: int
    event_copy: int


class Code(Memory, Protocol):
    """Memory that may have the debugger's traps in it, which `read` hides."""

    def read_raw(self, address: int, length: int) -> bytes:
        """With the traps."""

    def write_under_trap(self, address: int, instruction: bytes) -> None:
        """If there is a trap, it stays, and hides this instruction from now on."""


def _pattern(want: Want) -> bytes:
    text = want.word[-PATTERN_BYTES:] if want.line else want.word[:PATTERN_BYTES]
    return _PATTERN.pack(min(want.line, 0xffffffff), len(text), text)


class Library:
    def __init__(self, memory: Memory, address: int) -> None:
        self.memory = memory
        self.address = address
        self.version = self.state().version
        if not 1 <= self.version <= VERSION:
            raise Damaged(f"the host's jitlamp speaks version {self.version} to debuggers, and "
                          f"this extension at most version {VERSION}")

    def state(self) -> State:
        return State(*_STATE.unpack(self.memory.read(self.address, _STATE.size)))

    @property
    def presence(self) -> int:
        """A breakpoint here tells the library of gdb's extension. In version 1 the hook's did."""
        return self.address + 4 if self.version > 1 else 0

    def objects(self) -> List[JitObject]:
        """As many as can be read: none before the library is relocated."""
        state = self.state()
        found: List[JitObject] = []
        seen: Set[int] = {0, state.last_anchor}
        try:
            entry, = struct.unpack("<Q", self.memory.read(state.first_anchor, 8))
            while entry not in seen and len(seen) < MAX_LIST_ENTRIES:
                seen.add(entry)
                after, address, size, revision = _LISTED.unpack(
                    self.memory.read(entry, _LISTED.size))
                found.append(JitObject(entry, address, size, (self.address, revision)))
                entry = after
        except Damaged:
            pass
        return found

    def owns(self, listed: JitObject) -> bool:
        return isinstance(listed.revision, tuple) and listed.revision[0] == self.address

    def hold(self, listed: JitObject, is_held: bool) -> None:
        """The library does not merge a held object, so it need not be loaded again."""
        self.memory.write(listed.entry + _LISTED.size, struct.pack("<I", is_held))

    def report_everything(self) -> None:
        self.memory.write(self.address + _STATE.size, _EVERYTHING)

    def report_only(self, wants: Collection[Want], has_addresses: bool) -> None:
        """A breakpoint by address could be in any function that moves."""
        self.report_everything()  # a thread may be running while we write
        patterns = {_pattern(want) for want in wants} | ({_ANY_MOVE} if has_addresses else set())
        table = self._table_for(len(patterns))
        if table and all(want.text for want in wants):
            self.memory.write(table, b"".join(patterns))
            self.memory.write(self.address + _STATE.size, struct.pack("<Q", len(patterns)))

    def _table_for(self, count: int) -> int:
        """0 if there is no room for so many, or not before the library's first report."""
        few = self.address + _STATE.size + len(_EVERYTHING)
        if count <= FEW_PATTERNS:
            return few
        if count > PATTERN_COUNT or self.version == 1:
            return 0
        return int.from_bytes(self.memory.read(few + FEW_PATTERNS * _PATTERN.size, 8), "little")


def repair_copy(code: Code, event: State, breakpoints: Iterable[int]) -> None:
    """A host that moves code copies the debugger's traps with it. Reading the old address through
    the debugger gives the instruction that each one hides. Where the copy has overwritten a trap,
    the debugger must learn what is there now, or it would put back the old instruction."""
    originals: Dict[int, bytes] = {}
    overwritten: Dict[int, bytes] = {}
    for address, trap in itertools.product(breakpoints, TRAPS):
        copy = address - event.event_start + event.event_copy
        if (event.event_start <= address <= event.event_end - len(trap) and
                code.read_raw(copy, len(trap)) == trap):
            originals[copy] = code.read(address, len(trap))
            if (present := code.read_raw(address, len(trap))) != trap:
                overwritten[address] = present
    for address, instruction in {**overwritten, **originals}.items():
        code.write_under_trap(address, instruction)
