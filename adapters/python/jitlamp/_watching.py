"""Takes snapshots on a signal or at a size, in this process and in each Python that it starts."""
import atexit
import os

from . import _heap
from ._options import builtin_signal

# How the settings reach other Pythons. jitlamp.pth has the name too.
VARIABLE = "JITLAMP__WATCH"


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


def start_watcher(signal: int, at_memory: int) -> None:
    """Raises OSError if there can be no further thread."""
    _heap.begin_watching(at_memory)
    atexit.register(_heap.end_watching)
    os.register_at_fork(before=_heap.before_fork, after_in_parent=_heap.after_fork_in_parent,
                        after_in_child=_heap.after_fork_in_child)
    if signal:
        keep_signal(signal)


def begin(signal: int, at_memory: int, omit_strings: bool, directory: str) -> None:
    """`signal` and `at_memory` are 0 for none. Raises OSError as start_watcher does."""
    _heap.begin_series(os.fsencode(directory), omit_strings)
    os.environ.pop(VARIABLE, None)
    if signal or at_memory:
        os.environ[VARIABLE] = f"{signal},{at_memory},{omit_strings:d},{directory}"
        start_watcher(signal, at_memory)


def begin_as_child() -> None:
    signal, at_memory, omit_strings, directory = os.environ[VARIABLE].split(",", 3)
    try:
        begin(int(signal), int(at_memory), omit_strings == "1", directory)
    except OSError as error:
        tell(f"process {os.getpid()} cannot start a thread: {error.strerror}")
