"""gdb's view of the process: its memory, its symbol files and its own breakpoints."""
import contextlib
import os
import re
from typing import Iterator, List, Sequence, Tuple

import gdb

from ..elf import Damaged
from .console import ask, forgiving, quote, run, say


def internal_breakpoints(kind: str) -> List[Tuple[int, int]]:
    """The number and address of gdb's own breakpoints of one kind, such as "step resume"."""
    pattern = rf"^(-\d+|0) +(?:[\w-]+ )?{kind} +\w+ +[yn] [\s\S]*?(0x\w+)"
    return [(int(number), int(address, 16)) for number, address in
            re.findall(pattern, ask("maint info breakpoints"), re.MULTILINE)]


def is_stopped() -> bool:
    thread = gdb.selected_thread()
    return thread is not None and bool(thread.is_stopped())


@contextlib.contextmanager
def same_selection() -> Iterator[None]:
    """Switching threads makes gdb forget which frame the user had selected."""
    thread = gdb.selected_thread()
    level = gdb.selected_frame().level() if is_stopped() else 0
    try:
        yield
    finally:
        if thread is not None and thread != gdb.selected_thread():
            thread.switch()
        if level:
            frame = gdb.newest_frame()
            for _ in range(level):
                frame = frame.older() or frame
            frame.select()


class InferiorMemory:
    def read(self, address: int, length: int) -> bytes:
        try:
            return bytes(gdb.selected_inferior().read_memory(address, length)) if length else b""
        except (gdb.error, OverflowError) as error:
            raise Damaged(f"{length} bytes at {address:#x} cannot be read") from error

    def write(self, address: int, data: bytes) -> None:
        inferior = gdb.selected_inferior()
        try:
            if gdb.current_recording():
                # gdb would log the write as an instruction, or in a replay discard the log for it.
                with open(f"/proc/{inferior.pid}/mem", "r+b", buffering=0) as memory:
                    os.pwrite(memory.fileno(), data, address)
            else:
                inferior.write_memory(address, data)
        except (gdb.error, OSError, OverflowError) as error:
            raise Damaged(f"{address:#x} cannot be written") from error


def _is_loaded(path: str) -> bool:
    try:
        return gdb.lookup_objfile(os.path.basename(path)) is not None
    except ValueError:
        return False


class SymbolFiles:
    def __init__(self) -> None:
        self.is_busy = False  # the objfile events that gdb sends now are our own doing

    def _run(self, command: str) -> None:
        self.is_busy = True
        try:
            run(forgiving(command))
        finally:
            self.is_busy = False

    def load(self, path: str) -> None:
        # gdb sets its breakpoints again before it flushes this, and may miss one for that.
        run("maint flush symbol-cache")
        self._run(f"add-symbol-file {quote(path)}")
        if not _is_loaded(path):
            raise Damaged("gdb cannot read it")

    def unload(self, paths: Sequence[str]) -> None:
        displays = _displays()  # remove-symbol-file deletes them all
        for path in filter(_is_loaded, paths):
            self._run(f"remove-symbol-file {quote(path)}")
        if displays and not _displays():
            for _, enabled, expression in reversed(displays):
                _restore_display(expression, enabled == "y")


def _displays() -> List[Tuple[str, str, str]]:
    """The newest first."""
    return re.findall(r"^(\d+): +([yn]) +(.*?)(?: \(cannot be evaluated .*\))?$",
                      ask("info display"), re.MULTILINE)


def _restore_display(expression: str, is_enabled: bool) -> None:
    count = len(_displays())
    with contextlib.suppress(gdb.error):  # only with no process, where a failure does no harm
        run(forgiving(f"display {expression}"))
    displays = _displays()
    if len(displays) == count:
        say("gdb drops its displays when code is unloaded, and this one cannot be made again "
            f"here: {expression}")
    elif not is_enabled:
        run(f"disable display {displays[0][0]}")
