"""`python -m jitlamp`: arranges for the snapshots, and starts the program."""
import atexit
import os
import sys

from . import _heap, _launch
from ._options import USAGE, Options, UsageError, builtin_signal


def tell(message: str) -> None:
    """Not through sys.stderr, which the program may have replaced, or be in the middle of."""
    try:
        os.write(2, os.fsencode(f"jitlamp: {message}\n"))
    except OSError:
        pass


def keep_signal(number: int) -> None:
    """Catches the signal whenever the program has no use for it.

    A gunicorn worker resets its signals to their default, which would make ours end the process.
    `signal.signal` goes through the function that is replaced here.
    """
    set_handler = builtin_signal.signal
    has_warned = False

    def signal(signalnum: int, handler: object, /) -> object:
        nonlocal has_warned
        previous = set_handler(signalnum, handler)
        if signalnum == number and handler is builtin_signal.SIG_DFL:
            _heap.catch_signal(number)
        elif signalnum == number and not has_warned:
            has_warned = True
            tell(f"process {os.getpid()} has its own use for signal {number}, so that takes no "
                 "snapshot of it. --signal names another.")
        return previous

    signal.__doc__ = set_handler.__doc__
    setattr(builtin_signal, "signal", signal)
    _heap.catch_signal(number)


def start_watcher(options: Options) -> None:
    try:
        _heap.begin_watching(options.at_memory)
    except OSError as error:
        tell(f"cannot start a thread: {error.strerror}")
        sys.exit(2)
    atexit.register(_heap.end_watching)
    os.register_at_fork(before=_heap.before_fork, after_in_parent=_heap.after_fork_in_parent,
                        after_in_child=_heap.after_fork_in_child)
    if options.signal:
        keep_signal(options.signal)


def take_exit_snapshot_now() -> None:
    """After a MemoryError, the way to the exit may fail too, or wait for other threads."""
    _heap.take_next()
    atexit.unregister(_heap.take_next)


def run(options: Options, directory: str) -> None:
    _heap.begin_series(os.fsencode(directory), options.omit_strings)
    if options.takes_exit_snapshot:
        atexit.register(_heap.take_next)
    if options.signal or options.at_memory:
        start_watcher(options)
    _launch.run(options.program, options.is_module,
                take_exit_snapshot_now if options.takes_exit_snapshot else lambda: None)


def check_paths(options: Options) -> None:
    if not options.pid and not options.is_module and not os.access(options.program[0], os.R_OK):
        raise UsageError(f"cannot read {options.program[0]}")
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
