"""Runs a program as `python` itself would.

runpy's public functions drop the program's globals when it returns, before the last snapshot.
Everything that is imported here was loaded by `python -m` already.
"""
import builtins
import os
import runpy
import sys
from importlib.machinery import SourceFileLoader, SourcelessFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def absolute(path: str) -> str:
    """Not os.path.abspath, which takes `link/..` for `.` wherever the link leads."""
    if os.path.isabs(path):
        return path
    return os.getcwd() if path in ("", ".") else os.path.join(os.getcwd(), path)


def set_first_path(directory: str, is_needed: bool) -> None:
    """`python -m` has put the current directory there, unless it was told not to."""
    if not sys.flags.safe_path:
        sys.path[0] = directory
    elif is_needed:
        sys.path.insert(0, directory)


def forget_runpy() -> None:
    """A script starts without runpy and its imports, so it may have its own modules of those names.

    sys.modules is in the order in which imports ended, and start-up ends with that of `site`.
    """
    names = list(sys.modules)
    for name in names[names.index("__main__" if sys.flags.no_site else "site") + 1:]:
        if name.partition(".")[0] not in ("__main__", __package__):
            del sys.modules[name]


def is_package_path(path: str) -> bool:
    """Whether it is a directory or a zip file."""
    for hook in sys.path_hooks:
        try:
            hook(path)
            return True
        except ImportError:
            pass
    return False


def run_file(path: str, variables: dict[str, object]) -> None:
    set_first_path(os.path.dirname(os.path.realpath(path)), is_needed=False)
    forget_runpy()
    if path.endswith(".pyc"):
        compiled = SourcelessFileLoader("__main__", path)
        code = compiled.get_code("__main__")
        variables.update(__loader__=compiled)
    else:
        source = SourceFileLoader("__main__", path)
        code = compile(source.get_data(path), path, "exec", dont_inherit=True)
        variables.update(__loader__=source)
    variables.update(__file__=path, __cached__=None)
    exec(code or "", variables)


def start(arguments: list[str], is_module: bool) -> None:
    main = sys.modules["__main__"] = type(sys)("__main__")
    if sys.version_info < (3, 14):
        vars(main).update(__annotations__={})
    vars(main).update(__builtins__=builtins)
    run_as_main = getattr(runpy, "_run_module_as_main")  # what the interpreter calls for -m
    sys.argv[:] = ["-m", *arguments[1:]] if is_module else arguments
    path = absolute(arguments[0])
    if is_module:
        run_as_main(arguments[0])
    elif is_package_path(path):
        set_first_path(path, is_needed=True)
        run_as_main("__main__", alter_argv=False)
    else:
        run_file(path, vars(main))


def run(arguments: list[str], is_module: bool, on_memory_error: "Callable[[], None]") -> None:
    """Reports an uncaught exception without this file's frames, and keeps it as Python does."""
    try:
        start(arguments, is_module)
    except Exception as error:
        if isinstance(error, MemoryError):
            on_memory_error()
        traceback = error.__traceback__
        while traceback and traceback.tb_frame.f_globals is globals():
            traceback = traceback.tb_next
        sys.last_type, sys.last_value, sys.last_traceback = type(error), error, traceback
        if sys.version_info >= (3, 12):
            sys.last_exc = error
        sys.excepthook(type(error), error.with_traceback(traceback), traceback)
        sys.exit(1)
