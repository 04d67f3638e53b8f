"""`python -m jitlamp`: arranges for the snapshots, and starts the program."""
import atexit
import os
import sys

from . import _heap, _launch, _watching
from ._options import USAGE, Options, UsageError
from ._watching import tell


def take_exit_snapshot_now() -> None:
    """After a MemoryError, the way to the exit may fail too, or wait for other threads."""
    _heap.take_next()
    atexit.unregister(_heap.take_next)


def run(options: Options, directory: str) -> None:
    if options.takes_exit_snapshot:
        atexit.register(_heap.take_next)
    try:
        _watching.begin(options.signal, options.at_memory, options.omit_strings, directory)
    except OSError as error:
        tell(f"cannot start a thread: {error.strerror}")
        sys.exit(2)
    _launch.run(options.program, options.is_module,
                take_exit_snapshot_now if options.takes_exit_snapshot else lambda: None)


def check_paths(options: Options) -> None:
    if not options.pid and not options.is_module and not os.access(options.program[0], os.R_OK):
        hint = "; a module needs -m" if options.program[0].isidentifier() else ""
        raise UsageError(f"cannot read {options.program[0]}{hint}")
    directory = options.directory or "."
    if not os.path.isdir(directory) or not os.access(directory, os.W_OK | os.X_OK):
        raise UsageError(f"{directory} is not a directory that can be written")


def attach(options: Options, directory: str) -> None:
    if not sys.flags.safe_path:
        del sys.path[0]  # the current directory may have a module with a standard one's name
    from . import _attach
    try:
        tell(f"wrote {_attach.take_snapshot(options.pid, directory, options.omit_strings, tell)}")
    except _attach.Failure as failure:
        tell(f"no snapshot: {failure}")
        sys.exit(2)


def main() -> None:
    try:
        options = Options(sys.argv[1:])
        check_paths(options)
    except UsageError as error:
        print(f"{USAGE}\njitlamp: {error}", file=sys.stderr)
        sys.exit(2)
    directory = _launch.absolute(options.directory).rstrip("/") or "/"
    (attach if options.pid else run)(options, directory)
