"""Makes a Python that was started under `python -m jitlamp` answer the signal too.

A signal handler does not outlast an exec, so the signal would end a worker that multiprocessing
spawns, or a server that a reloader runs. jitlamp.pth imports this as each such Python starts. It is
outside the package because importing the extension fails in some subinterpreters.
"""
import sys


def is_main_interpreter() -> bool:
    """Only that one may make this call, which changes nothing at start-up."""
    try:
        __import__("_signal").set_wakeup_fd(-1)
    except ValueError:
        return False
    return True


def has_options_of_its_own() -> bool:
    """Whether it is itself `python -m jitlamp`. sys.argv lacks the module's name so far."""
    return sys.argv[0] == "-m" and sys.orig_argv[-len(sys.argv)] in ("jitlamp", "-mjitlamp")


if is_main_interpreter() and not has_options_of_its_own():
    from jitlamp import _watching
    _watching.begin_as_child()
