"""Runs the test host under real debuggers.

The host's commands, in one argument with spaces between them:
    add:A[:B]  free:A[:B]   define or remove fA, or fA up to fB
    add_alternate:A:B       every second one
    add_in_threads:A:B      shared among eight threads
    fill:S                  put code that returns 7 in slot S, and register nothing
    put:S:N  name:S:HEX     define fN, or a function with this name, in slot S
    split:N:S  move:S:T     define fN with its end in slot S; move slot S to T
    askew:N:D  slide:N:D    define fN at D bytes from its slot; move it from there to its slot
    call:CHAIN              call slots in turn, such as 3,7,end. Other links: crash; park; and
                            inside, which runs the commands of the second argument
    thread:CHAIN  churn:A   call in a new thread up to its park; compile and free from fA, forever
    coroutine:CHAIN         call on another stack; at the link yield, run the second argument
    repeat:CHAIN  join      call again and again in a new thread; stop that, and print the count
    spin                    start a thread that never stops running
    fresh:A:B               compile fA up to fB and call the last, all on one line
    checkpoint  wait  fork  call checkpoint(); read a line; go on in a child
    exec                    start again, with the second argument as the commands
    flush  safe_flush  each  clear  llvm:S  damage:KIND  loop_list  mlockall
"""
import contextlib
import os
import re
import subprocess
from typing import NamedTuple

from support import BUILD, JITLAMP, ROOT, run

HOSTS = BUILD / "tests" / "debugger"
ARENA = 0x200000000000
# The stock debuggers are the ones that `jitlamp` runs.
GDB = os.environ.get("JITLAMP_GDB") or "gdb"
LLDB = os.environ.get("JITLAMP_LLDB") or "lldb-19"

# No test may cause one of these unless it says so.
COMPLAINTS = re.compile(
    r"Traceback|Python Exception|internal-error|Fatal signal|Stack dump|Unable to (find|read) JIT|"
    r"Error in re-setting|Dwarf Error|DWARF Error|host: |jitlamp: (?!breakpoint)")

# Reading libc's debug info is half of a short session, and gdb searches it again whenever it loads
# generated code. So a session on a test host goes without, unless it may stop in libc.
MAY_STOP_IN_LIBC = re.compile(r"\b(step|attach)\b")
NO_LIBC_DEBUG_INFO = {"gdb": ["-iex", "set debug-file-directory"],
                      "lldb": ["-O", "settings set symbols.enable-external-lookup false"]}
# Another quarter would go to compiling the extension, wherever Python may not cache it.
CACHING_PYTHON = ["env", "-u", "PYTHONDONTWRITEBYTECODE", f"PYTHONPYCACHEPREFIX={BUILD}/pycache"]


def slot(number, offset=0):
    return hex(ARENA + 32 * number + offset)


def host_line(marker):
    lines = (ROOT / "tests" / "debugger" / "host.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {marker} */" in line)


def objects_in(text):
    """Of `maint info jit`."""
    return len(re.findall(r"(?m)^0x\w+ +0x\w+ +\d+ *$", text))


class Output(str):
    """What a debugger printed. Each MARK among its commands starts a new part."""

    @property
    def parts(self):
        return [Output(part) for part in re.split(r"(?m)^@@$", self)]

    @property
    def frames(self):
        """The generated frames of backtraces, as "f3:33", or "??" for one with no name."""
        found = []
        for line in re.findall(r"(?m)^(?:#\d+ |[ *]+frame #\d+:).*", self):
            named = re.search(r"([\w.]+)(?: \(\))? at gen\.src:(\d+)", line)
            if named:
                found.append(":".join(named.groups()))
            elif "from_llvm" in line:
                found.append("from_llvm")
            elif re.search(r"0x0000200000\w{6}\b", line):
                found.append("??" if re.search(r"\?\?|\w{16}$", line) else line)
        return found


MARK = "mark"


class Debugger(NamedTuple):
    name: str  # gdb or lldb
    is_ours: bool

    def __str__(self):
        return ("jitlamp-" if self.is_ours else "stock-") + self.name

    def _translate(self, command):
        """Tests are written in gdb's words; a pair gives gdb's command and lldb's."""
        if isinstance(command, tuple):
            return command[self.name == "lldb"]
        if command == MARK:
            return r"echo \n@@\n" if self.name == "gdb" else "script print('\\n@' + '@')"
        if self.name == "gdb":
            return command
        for pattern, replacement in (
                (r"break (\S+):(\d+)", r"breakpoint set --file \1 --line \2"),
                (r"break (\S+)", r"breakpoint set --name \1"),
                (r"where (\S+)", r"image lookup --address \1"),
                (r"thread apply all bt", "bt all"),
                (r"delete", "breakpoint delete --force"),
                (r"attach (\d+)", r"process attach --pid \1")):
            if re.fullmatch(pattern, command):
                return re.sub(pattern, replacement, command)
        return command

    def command(self, *commands):
        commands = [self._translate(command) for command in commands]
        if self.name == "gdb":
            stock = [GDB, "-ex", "set breakpoint pending on"]
            start = [JITLAMP, "gdb"] if self.is_ours else stock
            return [*start, "-nx", "-batch", *(part for command in commands for part in (
                "-ex", re.sub(r"^where (\S+)", r"info line *\1", command)))]
        start = [JITLAMP, "lldb"] if self.is_ours else [LLDB]
        # Through the API, lldb goes on after a crash or an error, as gdb does.
        return [*start, "-x", "-b", "-O", "settings set auto-confirm true",
                "-O", "settings set stop-disassembly-display never", "-Q",
                *(part for command in commands for part in (
                    "-o", f"script lldb.debugger.HandleCommand({command!a})"
                    if not command.startswith("script") else command))]

    def quick_command(self, *commands):
        options = [] if MAY_STOP_IN_LIBC.search(str(commands)) else NO_LIBC_DEBUG_INFO[self.name]
        return [*CACHING_PYTHON, *self.command(*commands), *options]

    def run(self, *commands, host="host", does=None, inside="", core=None, allow=None, **options):
        target = [HOSTS / host]
        if does is not None:
            target = ["--args" if self.name == "gdb" else "--", HOSTS / host, does, inside or " "]
        elif core:
            target += [core] if self.name == "gdb" else ["--core", core]
        output = run(*self.quick_command(*commands), *target, status=None, **options)
        assert not COMPLAINTS.search(re.sub(allow or "$^", "", output)), output
        return Output(output)


STOCK_GDB = Debugger("gdb", False)
STOCK_LLDB = Debugger("lldb", False)
OUR_GDB = Debugger("gdb", True)
OUR_LLDB = Debugger("lldb", True)


@contextlib.contextmanager
def waiting_host(does, inside="", host="host"):
    """A host at its first `wait`. It goes on when a debugger runs the command `.go`."""
    with subprocess.Popen([HOSTS / host, does, inside], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as process:
        try:
            while "waiting" not in (line := process.stdout.readline()):
                assert line, "the host ended"
            write = f"_ = open('/proc/{process.pid}/fd/0', 'wb', 0).write(b'\\n')"
            process.go = (f"python {write}", f"script {write}")
            yield process
        finally:
            process.kill()
