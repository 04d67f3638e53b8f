"""The options of `python -m jitlamp`, and the snapshots that it takes."""
import argparse
import atexit
import itertools
import os
import signal
import sys

from . import _launch
from ._heap import heap_snapshot

EXAMPLE = """example:
  python -m jitlamp server.py --port 8000 &
  kill -USR2 $!
  jitlamp heap suspects python-*-1.heapsnapshot"""
# These cannot be caught, or mean that the interpreter cannot go on.
UNFIT_SIGNALS = {"SIGKILL", "SIGSTOP", "SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE"}


def parse_signal(name: str) -> signal.Signals | None:
    full = "SIG" + name.upper().removeprefix("SIG")
    if full == "SIGNONE":
        return None
    if full in UNFIT_SIGNALS or full not in signal.Signals.__members__:
        raise argparse.ArgumentTypeError(f"{name} is not a signal that can be handled")
    return signal.Signals[full]


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m jitlamp", usage="%(prog)s [OPTIONS] (SCRIPT | -m MODULE) [ARGUMENTS...]",
        description="Runs a program, and writes python-PID-N.heapsnapshot on a signal and at exit.",
        epilog=EXAMPLE, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False)
    add = parser.add_argument
    add("-d", "--directory", default=".", help="where snapshots go (default: the current one)")
    add("--signal", type=parse_signal, default="USR2", metavar="NAME",
        help="the signal that asks for one, or none (default: USR2)")
    add("--no-exit-snapshot", action="store_true", help="take none at exit")
    add("--omit-strings", action="store_true", help="leave out the text of strings and keys")
    add("-m", dest="is_module", action="store_true", help="the program is a module")
    add("program", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser


def tell(message: str) -> None:
    """Not through sys.stderr, which the program may have replaced, or be in the middle of."""
    try:
        os.write(2, os.fsencode(f"jitlamp: {message}\n"))
    except OSError:
        pass


def take_snapshot(directory: str, omit_strings: bool) -> None:
    """Raises nothing, since that would land in whatever the program was doing."""
    paths = (os.path.join(directory, f"python-{os.getpid()}-{number}.heapsnapshot")
             for number in itertools.count(1))
    path = next(path for path in paths if not os.path.lexists(path))
    try:
        heap_snapshot(path, omit_strings=omit_strings)
    except (OSError, MemoryError, RuntimeError) as error:
        tell(f"no snapshot: {str(error) or 'out of memory'}")
    else:
        tell(f"wrote {path}")


def main() -> None:
    parser = make_parser()
    options = parser.parse_args()
    program = options.program[1:] if options.program[:1] == ["--"] else options.program
    directory = _launch.absolute(options.directory)
    if not program:
        parser.error("name a script, or a module after -m")
    if not options.is_module and not os.access(program[0], os.R_OK):
        parser.error(f"cannot read {program[0]}")
    if not os.path.isdir(directory) or not os.access(directory, os.W_OK | os.X_OK):
        parser.error(f"{options.directory} is not a directory that can be written")
    if options.signal:
        signal.signal(options.signal, lambda *_: take_snapshot(directory, options.omit_strings))
    if not options.no_exit_snapshot:
        atexit.register(take_snapshot, directory, options.omit_strings)
    sys.argv[:] = program
    _launch.run(program[0], options.is_module)
