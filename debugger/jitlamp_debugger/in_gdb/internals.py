"""Everything that the extension knows of gdb and that gdb's manual does not promise.

`check` tries these at start-up. The ones that need a process check their own results. Either way a
failure raises Unsupported, and the extension then leaves generated code to gdb.

No command is ever built from a name that came out of the process."""
import contextlib
import functools
import os
import re
import shlex
from typing import Collection, Dict, Iterator, List, NamedTuple, Optional, Tuple

import gdb
import gdb.unwinder

from ..elf import EM_AARCH64, EM_X86_64, SHF_ALLOC
from ..elf_writer import NewSection, write_elf
from ..mirror import write_file
from ..objects import DESCRIPTOR

OLDEST_GDB = 13
SYMBOL_CACHE_ENTRIES = 16381


class Unsupported(Exception):
    """The message says what this gdb does differently."""


def _require(holds: object, difference: str) -> None:
    if not holds:
        raise Unsupported(f"gdb {gdb.VERSION} {difference}")


# Running commands from inside callbacks. gdb.execute has two side effects that a callback cannot
# afford. When its command fails, gdb 13 stops waiting for the running program. When it succeeds,
# gdb runs the `commands` of the breakpoint that was just hit, even if that stop is not yet printed.

_is_stop_pending = False


@contextlib.contextmanager
def pending_stop() -> Iterator[None]:
    """For work at a stop whose breakpoint commands have yet to run."""
    global _is_stop_pending
    _is_stop_pending = True
    try:
        yield
    finally:
        _is_stop_pending = False


def _execute(command: str) -> str:
    try:
        return str(gdb.execute(command, to_string=True))
    except UnicodeDecodeError as error:  # the output holds a name that is not text
        return os.fsdecode(error.object)


def run(command: str) -> None:
    """For a command that cannot fail."""
    if not _is_stop_pending:
        _execute(command)
        return
    # An error keeps the breakpoint's commands waiting, and one outside any command keeps them.
    with contextlib.suppress(gdb.error):
        _execute(f"{command}\nif )\nend")


def _read_and_remove(path: str) -> str:
    with open(path, "rb") as file:
        text = os.fsdecode(file.read())
    os.remove(path)
    return text


def ask(command: str) -> str:
    """The output of a command that cannot fail."""
    if not _is_stop_pending:
        return _execute(command)
    path = write_file(b"")
    run(f"pipe -d <jitlamp> {command} <jitlamp> cat > {shlex.quote(path)}")
    return _read_and_remove(path)


def forgiving(command: str, flag: str = "-s") -> str:
    """The same command, in a form that cannot fail while there is a process. With -c, its error
    becomes its output."""
    thread = gdb.selected_thread()
    return f"thread apply {thread.num} -q {flag} {command}" if thread else command


def quote(path: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", path) + '"'


# gdb's own breakpoints. Those of a `next` or a `finish` belong to its thread. If that ends, as a
# parent does when gdb follows a fork, they stay until the next stop is over, and gdb crashes if it
# is asked to list them.

_commanding_threads: List[gdb.InferiorThread] = []


def _list_all_breakpoints() -> Optional[str]:
    if not all(thread.is_valid() for thread in _commanding_threads):
        return None
    listing = ask("maint info breakpoints")
    owners = set(re.findall(r"stop only in thread ([\d.]+)", listing))
    _commanding_threads[:] = [
        thread for inferior in (gdb.inferiors() if owners else ()) for thread in inferior.threads()
        if owners & {f"{thread.num}", f"{inferior.num}.{thread.num}"}]
    return listing


def may_be_in_command() -> bool:
    """Such as a `finish` or a function call, which keeps pointers into files. Not `continue`."""
    return _list_all_breakpoints() is None or bool(_commanding_threads)


def forget_commands() -> None:
    """For when a stop is over."""
    _commanding_threads.clear()


def internal_breakpoints(kind: str) -> Optional[List[Tuple[int, int]]]:
    """The number and address of those of one kind, such as "step resume". None if gdb cannot
    say."""
    listing = _list_all_breakpoints()
    pattern = rf"^(-\d+|0) +(?:[\w-]+ )?{kind} +\w+ +[yn] [\s\S]*?(0x\w+)"
    return None if listing is None else [
        (int(number), int(address, 16))
        for number, address in re.findall(pattern, listing, re.MULTILINE)]


def breakpoint_addresses() -> List[int]:
    """Of every enabled breakpoint, the user's or gdb's."""
    return [int(address, 16) for address in re.findall(
        r"^-?[\d.]+ .*? y-? +(0x\w+)", _list_all_breakpoints() or ask("info breakpoints"),
        re.MULTILINE)]


def _delete(number: int) -> None:
    """gdb refuses a negative number, but not a variable that holds one."""
    gdb.set_convenience_variable("_jitlamp_number", number)
    run("delete $_jitlamp_number")


def delete_jit_breakpoints(addresses: Collection[int]) -> bool:
    """False if that has to wait. gdb makes them again whenever it loads or unloads a file."""
    found = internal_breakpoints("jit events")
    for number, address in found or ():
        if address in addresses:
            _delete(number)
    return found is not None


class Unseen(NamedTuple):
    """What Python is not shown of the user's breakpoints."""
    dprintfs: Dict[int, str]  # the location of each, by its number
    expressions: str  # their arguments and conditions, and the conditions of pending breakpoints


def unseen_breakpoints() -> Unseen:
    """Only a saved script has a dprintf's location as it was typed."""
    listing = ask("info breakpoints")
    conditions = re.findall(r"(?:<PENDING> .*?|stop only) if (.*)", listing)
    numbers = re.findall(r"^(\d+) +dprintf", listing, re.MULTILINE)
    found = []
    if numbers:
        path = write_file(b"")
        run(f"save breakpoints {path}")
        found = re.findall(r'^(?:with .*? -- )?dprintf (.*?) *, *"(?:\\.|[^"])*"(.*)',
                           _read_and_remove(path), re.MULTILINE)
    _require(len(found) == len(numbers), "saves a dprintf in an unknown way")
    return Unseen({int(number): location for number, (location, _) in zip(numbers, found)},
                  " ".join([*conditions, *(arguments for _, arguments in found)]))


def dprintf_addresses(number: int) -> List[int]:
    """Of its locations, in their order."""
    return [int(address, 16) for address in re.findall(
        rf"^{number}(?:\.\d+)? .*? [yn]-? +(0x\w+)", ask(f"info breakpoints {number}"),
        re.MULTILINE)]


def disable_location(number: int, index: int, count: int) -> None:
    """gdb takes N.1 for the whole of a breakpoint that has one location, but not N.1-2."""
    run(forgiving(f"disable {number}.{index + 1}" + ("-2" if count == 1 else "")))


def uses_debug_registers() -> bool:
    """Has the user any breakpoint or watchpoint that the CPU keeps?"""
    return bool(re.search(r"^\d+ +(hw|read|acc) ", ask("info breakpoints"), re.MULTILINE))


def make_safe_to_step_over(address: int) -> None:
    """To pass a breakpoint, gdb runs a copy of its instruction elsewhere. If the instruction is
    relative to rip, the copy borrows a register, and gdb 13 does not give it back when a signal or
    another thread's stop comes first. Stepping in place is slower, but borrows nothing."""
    if not (re.match(r"\D*13\.", gdb.VERSION) and is_x86_64()):
        return
    with contextlib.suppress(gdb.error, UnicodeDecodeError):
        if "rip" not in gdb.selected_inferior().architecture().disassemble(address)[0]["asm"]:
            return
    run("set displaced-stepping off")


# Symbol files.

def is_x86_64() -> bool:
    return "x86-64" in gdb.selected_inferior().architecture().name()


def is_gdbs_own_jit_object(objfile: gdb.Objfile) -> bool:
    return (objfile.filename or "").startswith(("<in-memory", "<< JIT compiled code"))


def comes_before_jit_lists(objfile: gdb.Objfile) -> bool:
    """The vDSO is the last file that gdb reads before the JIT lists of a new process or core."""
    return (objfile.filename or "").startswith("system-supplied DSO")


def has_jit_reader() -> bool:
    """Only the command that loads a plug-in tells whether there is one already."""
    return gdb.selected_thread() is not None and "already loaded" in ask(forgiving(
        "jit-reader-load /dev/null/none", "-c"))


def text_addresses() -> Dict[str, int]:
    """Where gdb now takes each file's .text to be."""
    found = re.findall(r"file:\s+`(.*)',\s+file type.*\n.*?(0x\w+)->",
                       ask("maint info sections -all-objects .text"))
    _require(found, "lists sections in an unknown way")
    return {path: int(address, 16) for path, address in reversed(found)}


def flush_symbol_cache() -> None:
    """When gdb loads a file, it sets its breakpoints again before it flushes this, and may miss one
    for that."""
    run("maint flush symbol-cache")


@functools.lru_cache(maxsize=None)
def enlarge_symbol_cache() -> None:
    """Each breakpoint takes two entries, and gdb has room for only 1,021."""
    run(f"maint set symbol-cache-size {SYMBOL_CACHE_ENTRIES}")


def add_symbol_file(path: str) -> List[str]:
    """Returns what gdb said of the breakpoints that it could not insert."""
    command = forgiving(f"add-symbol-file {quote(path)}")
    if _is_stop_pending:  # gdb inserts none until the program resumes, and then says so itself
        run(command)
        return []
    return re.findall(r"(?m)^Cannot insert .*", ask(command))


def remove_symbol_file(path: str) -> None:
    """This deletes every display."""
    run(forgiving(f"remove-symbol-file {quote(path)}"))


def displays() -> List[Tuple[int, bool, str]]:
    """The number of each, whether it is enabled, and its expression. The oldest is first."""
    return sorted((int(number), enabled == "y", expression) for number, enabled, expression in
                  re.findall(r"^(\d+): +([yn]) +(.*?)(?: \(cannot be evaluated .*\))?$",
                             ask("info display"), re.MULTILINE))


def repeat_notice(breakpoint: gdb.Breakpoint) -> None:
    """gdb 18 tells a front end nothing of a change that one of our commands makes."""
    breakpoint.ignore_count = breakpoint.ignore_count


def hook_body(name: str) -> str:
    """Empty if there is no such hook."""
    return ask(f"show user {name}").partition("\n")[2].rstrip() if name in ask(
        f"complete {name}").split() else ""


class ListMask(gdb.unwinder.Unwinder):
    """Keeps gdb from loading whole JIT lists when it attaches or opens a core.

    That would take quadratic time, and what gdb loaded so we could never unload. gdb reads the load
    address of an overlay from the overlay's file, so an overlay shows it empty lists with no write
    to the process. Its next act after the lists is to unwind, which takes the mask off."""

    _UNUSED_ADDRESS = 1 << 62

    def __init__(self) -> None:
        super().__init__("jitlamp")
        self._is_on = False  # setting `enabled` would drop the frames that gdb is unwinding
        self._path: Optional[str] = None

    def put_on(self, descriptors: Collection[int]) -> None:
        machine = EM_X86_64 if is_x86_64() else EM_AARCH64
        empty = DESCRIPTOR.pack(1, 0, 0, 0)
        self._path = write_file(write_elf(machine, [
            NewSection(b".jitlamp%d" % index, empty, flags=SHF_ALLOC, load_address=descriptor,
                       address=self._UNUSED_ADDRESS + index * len(empty))
            for index, descriptor in enumerate(descriptors)]))
        add_symbol_file(self._path)
        run("overlay manual")
        shown = [bytes(gdb.selected_inferior().read_memory(descriptor, len(empty)))
                 for descriptor in descriptors]
        gdb.frame_unwinders.append(self)
        self._is_on = True
        _require(set(shown) == {empty}, "does not read an overlay from its file")

    def take_off(self) -> None:
        if self._is_on:
            self._is_on = False
            run("overlay off")

    def discard(self) -> Optional[str]:
        """Returns the overlay's file, if there is one, for the caller to unload."""
        if self in gdb.frame_unwinders:
            gdb.frame_unwinders.remove(self)
        path, self._path = self._path, None
        return path

    def __call__(self, _pending_frame: object) -> None:
        self.take_off()


def check() -> None:
    _require(hasattr(gdb.events, "free_objfile"), f"is older than version {OLDEST_GDB}")
    try:
        for command in ("maint flush symbol-cache", "maint set symbol-cache-size",
                        "maint info sections", "overlay manual"):
            _require(command in ask(f"complete {command}"), f"has no `{command}`")
        address = 0x5a5a5a58
        probe = gdb.Breakpoint(f"*{address}", internal=True)
        try:
            _require((probe.number, address) in (internal_breakpoints("breakpoint") or ()) and
                     address in breakpoint_addresses(), "lists its breakpoints in an unknown way")
            with pending_stop():
                _delete(probe.number)
            _require(not probe.is_valid(), "does not let its own breakpoints be deleted")
        finally:
            if probe.is_valid():
                probe.delete()
    except gdb.error as error:
        raise Unsupported(f"gdb {gdb.VERSION} refuses a command: {error}") from error
