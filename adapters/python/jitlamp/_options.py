"""The options of `python -m jitlamp`.

They are read without argparse. The current directory is on sys.path, so an import of that, or of
what it imports, could run a module of the program's own.
"""
import sys

# The `signal` module is not built in, so the program could have its own.
builtin_signal = __import__("_signal")

USAGE = """\
usage: python -m jitlamp [OPTIONS] (SCRIPT | -m MODULE) [ARGUMENTS...]
       python -m jitlamp [-d DIRECTORY] [--omit-strings] --pid PID"""
HELP = f"""\
{USAGE}

Runs a program, and writes python-PID-N.heapsnapshot on a signal and at exit.

options:
  -d, --directory DIRECTORY  where snapshots go (default: the current one)
  --signal NAME              the signal that asks for one, or none (default: USR2)
  --at-memory SIZE           take one when resident memory first reaches SIZE, such as 1.5GB
  --no-exit-snapshot         take none at exit
  --omit-strings             leave out strings, keys, and names made from data
  --pid PID                  take one of a running process, on Python 3.14
  -m                         the program is a module
  -h, --help                 show this

example:
  python -m jitlamp server.py --port 8000 &
  kill -USR2 $!
  jitlamp heap suspects python-*-1.heapsnapshot"""
WITH_VALUE = {"-d", "--directory", "--signal", "--at-memory", "--pid"}
WITHOUT_VALUE = {"-h", "--help", "-m", "--no-exit-snapshot", "--omit-strings"}
NOT_WITH_PID = {"--signal", "--at-memory", "--no-exit-snapshot", "-m"}
# These cannot be caught, or mean that the interpreter cannot go on.
UNFIT_SIGNALS = {"SIGKILL", "SIGSTOP", "SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE"}
UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12,
         "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40}
LEAST_SIZE = 10**6


class UsageError(Exception):
    """The command line is wrong."""


def is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 16


def parse_signal(name: str) -> int:
    """0 stands for none."""
    full = "SIG" + name.upper().removeprefix("SIG")
    if full == "SIGNONE":
        return 0
    if full in UNFIT_SIGNALS or "_" in full or not hasattr(builtin_signal, full):
        raise UsageError(f"{name} is not a signal that can be handled")
    return int(getattr(builtin_signal, full))


def parse_size(text: str) -> int:
    plain = text.lower().removesuffix("b")
    number = plain.rstrip("kmgti ")
    unit = UNITS.get(plain[len(number):].strip(), 0)
    size = int(float(number) * unit) if is_number(number.replace(".", "", 1)) else 0
    if not 0 < size < 1 << 62:
        raise UsageError(f"{text} is not a size, such as 800MB or 2GiB")
    if size < LEAST_SIZE:
        raise UsageError(f"{text} is {size} bytes, which any process has from its start. "
                         "Give a size such as 800MB or 2GiB")
    return size


def parse_pid(text: str) -> int:
    if not is_number(text) or not 0 < int(text) < 1 << 31:
        raise UsageError(f"{text} is not a process id")
    return int(text)


def split_value(argument: str) -> tuple[str, str | None]:
    """`--signal=HUP` and `-dout` have their values with them."""
    if argument.startswith("--"):
        name, equals, value = argument.partition("=")
        return name, value if equals else None
    return argument[:2], argument[2:].removeprefix("=") or None


def take_options(arguments: list[str]) -> dict[str, str]:
    """Removes them, and leaves the program with its own arguments."""
    given = {}
    while arguments and arguments[0].startswith("-"):
        argument = arguments.pop(0)
        if argument == "--":
            break
        name, value = split_value(argument)
        if name == "-m" and value:
            arguments[:0] = ["-m", value]
            continue
        if name in WITH_VALUE and value is None:
            if not arguments:
                raise UsageError(f"{name} needs a value")
            value = arguments.pop(0)
        elif name not in WITH_VALUE and argument not in WITHOUT_VALUE:
            raise UsageError(f"there is no option {argument}")
        given["--directory" if name == "-d" else name] = value or ""
    return given


class Options:
    def __init__(self, arguments: list[str]) -> None:
        self.program = list(arguments)
        given = take_options(self.program)
        if given.keys() & {"-h", "--help"}:
            print(HELP)
            sys.exit(0)
        self.directory = given.get("--directory", ".")
        self.signal = parse_signal(given.get("--signal", "USR2"))
        self.at_memory = parse_size(given["--at-memory"]) if "--at-memory" in given else 0
        self.pid = parse_pid(given["--pid"]) if "--pid" in given else 0
        self.takes_exit_snapshot = "--no-exit-snapshot" not in given
        self.omit_strings = "--omit-strings" in given
        self.is_module = "-m" in given
        if self.pid and (self.program or given.keys() & NOT_WITH_PID):
            raise UsageError("--pid takes no program, and only -d and --omit-strings")
        if not self.pid and not self.program:
            raise UsageError("name a script, or a module after -m")
