"""Unwinds the frames of LuaJIT on x86-64 for which its own table is wrong.

The table has one row for the whole interpreter. That does not fit its exit handler, its helpers, or
the ends of its frame's life. No object that a JIT registers can mend that, since gdb asks the
program's table first. So such code is known by the instructions in src/format/luajit_x86_64.h."""
import functools
import struct
from typing import Any, Dict, NamedTuple, Optional

import gdb
import gdb.unwinder

from ..elf import Damaged
from .access import InferiorMemory
from .internals import run
from .modules import has_symbol

EXIT_HANDLER = bytes.fromhex("4155 4154 4153 4152 4151 4150 57 56 55 488d6c2458")
GIVES_STACK_BACK = bytes.fromhex("4889cc")
LOADS_STATE = bytes.fromhex("498bae")  # mov rbp, [r14 + ...]
FIRST_HELPER = bytes.fromhex("48b8 ffffffffffffff7f")
PROLOGUE = bytes.fromhex("53 4157 4156 4883ec28")
EPILOGUE = bytes.fromhex("4883c428 415e 415f 5b 5d")
FFI_CALL = bytes.fromhex("55 4889e5 53 4889fb")
FFI_RETURN = bytes.fromhex("488b5df8 c9 c3")
TRACE_ENTRY = bytes.fromhex("4883ec10 4c89642410 4c896c2408 ffe0")

# By an instruction's offset in each of these, how many of SAVED are on the stack.
PUSHED = {b"\x55" + PROLOGUE: {0: 0}, PROLOGUE: {0: 1, 1: 2, 3: 3, 5: 4},
          EPILOGUE: {4: 4, 6: 3, 8: 2, 9: 1, 10: 0}, FFI_CALL: {0: 0, 1: 1, 4: 1},
          FFI_RETURN: {5: 0}}
SAVED = ["rbp", "rbx", "r15", "r14"]
REGISTERS = ["rip", "rsp", "r12", "r13", *SAVED]
INTERPRETER_FRAME = 80
STATE_C_FRAME, C_FRAME_PREVIOUS = 0x50, 0x20
HANDLER_AND_HELPERS, MOST_C_FRAMES = 1280, 256


class FrameId(NamedTuple):
    sp: gdb.Value
    pc: gdb.Value


def _read(address: int, length: int) -> bytes:
    return InferiorMemory().read(address, length)


def _word(address: int) -> int:
    return int.from_bytes(_read(address, 8), "little")


def _caller(bottom: int, size: int, saved: int) -> Dict[str, int]:
    top = bottom + size
    return {"rsp": top, "rip": _word(top - 8),
            **{name: _word(top - 16 - 8 * at) for at, name in enumerate(SAVED[:saved])}}


def _leave_trace(handler: bytes, own: Dict[str, int]) -> Optional[Dict[str, int]]:
    """A trace runs in the interpreter's frame, which the running state points to."""
    offset, = struct.unpack_from("<i", handler, handler.index(LOADS_STATE) + len(LOADS_STATE))
    frame = _word(_word(own["r14"] + offset) + STATE_C_FRAME) & ~3
    for _ in range(MOST_C_FRAMES):
        if frame > own["rsp"]:
            return {**_caller(frame, INTERPRETER_FRAME, 4), "r12": _word(frame),
                    "r13": _word(frame - 8)}
        frame = _word(frame + C_FRAME_PREVIOUS) & ~3
    return None


def _leave_interpreter(own: Dict[str, int], is_newest: bool) -> Optional[Dict[str, int]]:
    here = HANDLER_AND_HELPERS
    code = _read(own["rip"] - here, here + HANDLER_AND_HELPERS // 4)
    handler = code.find(EXIT_HANDLER)
    if 0 <= handler <= here <= code.find(GIVES_STACK_BACK, handler):
        return _leave_trace(code[handler:], own)
    if not is_newest:
        return None
    if 0 <= handler < code.find(FIRST_HELPER, handler) <= here and PROLOGUE not in code[
            handler:here + len(PROLOGUE)]:
        return _caller(own["rsp"], 8, 0)
    for pattern, counts in PUSHED.items():
        for offset, count in counts.items():
            if code.startswith(pattern, here - offset):
                return _caller(own["rsp"], 8 + 8 * count, count)
    if any(code.startswith(TRACE_ENTRY, here - offset) for offset in (4, 9, 14)):
        return _caller(own["rsp"] + 16, INTERPRETER_FRAME, 4)
    return None


class LuaJitUnwinder(gdb.unwinder.Unwinder):
    def __init__(self) -> None:
        super().__init__("jitlamp-luajit")

    def __call__(self, pending: Any) -> Any:
        if pending.architecture().name() != "i386:x86-64":
            return None
        values = {name: pending.read_register(name) for name in REGISTERS}
        try:
            own = {name: int(value) % 2**64 for name, value in values.items()}
            caller = _leave_interpreter(own, pending.level() == 0)
        except (gdb.error, Damaged, ValueError):
            return None
        if not caller:
            return None
        found = {name: gdb.Value(struct.pack("<Q", caller[name]), value.type) if name in caller
                 else value for name, value in values.items()}
        info = pending.create_unwind_info(FrameId(found["rsp"], found["rip"]))
        for name, value in found.items():
            info.add_saved_register(name, value)
        return info


def _watch(objfile: gdb.Objfile) -> None:
    """An unwinder is asked about every frame, so only a process with LuaJIT gets this one."""
    if (objfile.owner is None and objfile.is_file and
            has_symbol(objfile.filename or "", "luaJIT_setmode")):
        objfile.frame_unwinders.append(LuaJitUnwinder())
        # For a gdb with no unwinder, the module passes that code off as the entry point's function.
        run("set backtrace past-entry on")


@functools.lru_cache(maxsize=None)  # the extension and the module's script may both ask
def install() -> None:
    for objfile in gdb.objfiles():
        _watch(objfile)
    gdb.events.new_objfile.connect(lambda event: _watch(event.new_objfile))
