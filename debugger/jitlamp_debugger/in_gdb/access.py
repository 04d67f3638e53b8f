"""gdb's view of the process: its threads and frames, its memory, and its symbol files."""
import contextlib
import os
from typing import Dict, Iterator, List, Sequence, Tuple

import gdb

from ..elf import Damaged
from ..objects import read_process
from . import internals
from .console import say_once
from .internals import forgiving, run


def is_stopped() -> bool:
    thread = gdb.selected_thread()
    return thread is not None and bool(thread.is_stopped())


def is_known(frame: gdb.Frame, address: int) -> bool:
    try:
        return gdb.solib_name(address) is not None or frame.name() is not None
    except UnicodeDecodeError:
        return True


def has_references() -> bool:
    """Unloading a file deletes every display, and can leave a watchpoint pointing into it."""
    return bool(internals.displays()) or any(
        breakpoint.visible and breakpoint.expression for breakpoint in gdb.breakpoints())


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

    def read_raw(self, address: int, length: int) -> bytes:
        return read_process(gdb.selected_inferior().pid, address, length)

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

    write_under_trap = write  # gdb does that by itself


def _is_loaded(path: str) -> bool:
    try:
        return gdb.lookup_objfile(os.path.basename(path)) is not None
    except ValueError:
        return False


class SymbolFiles:
    def __init__(self) -> None:
        self.is_busy = False  # the events that gdb sends now are our own doing
        self._changed: Dict[int, gdb.Breakpoint] = {}
        self._lost_displays: List[Tuple[bool, str]] = []  # whether enabled, and the expression

    def on_breakpoint_modified(self, breakpoint: gdb.Breakpoint) -> None:
        if self.is_busy and breakpoint.visible:
            self._changed[breakpoint.number] = breakpoint

    @contextlib.contextmanager
    def busy(self) -> Iterator[None]:
        self.is_busy = True
        try:
            yield
            for breakpoint in list(self._changed.values()):
                if breakpoint.is_valid():
                    internals.repeat_notice(breakpoint)
        finally:
            self._changed.clear()
            self.is_busy = False

    def forget_lookups(self) -> None:
        internals.flush_symbol_cache()

    def load(self, path: str) -> None:
        with self.busy():
            for complaint in internals.add_symbol_file(path):
                say_once(f"{complaint} gdb cannot write to that code.")
        if not _is_loaded(path):
            raise Damaged("gdb cannot read it")

    def unload(self, paths: Sequence[str]) -> None:
        displays = internals.displays()
        with self.busy():
            for path in filter(_is_loaded, paths):
                # Once the process has ended, gdb may go on to fail to insert a watchpoint.
                with contextlib.suppress(gdb.error):
                    internals.remove_symbol_file(path)
        if displays and not internals.displays():
            self._lost_displays += (display[1:] for display in displays)
        self.restore_displays()

    def restore_displays(self) -> None:
        """One whose variables are out of scope waits for a stop at which they are not."""
        if is_stopped():
            self._lost_displays = [lost for lost in self._lost_displays if not _display(*lost)]


def _display(is_enabled: bool, expression: str) -> bool:
    count = len(internals.displays())
    run(forgiving(f"display {expression}"))
    displays = internals.displays()
    if len(displays) > count and not is_enabled:
        run(f"disable display {displays[-1][0]}")
    return len(displays) > count
