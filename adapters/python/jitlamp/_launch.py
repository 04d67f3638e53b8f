"""Runs a program as `python` itself would.

runpy's public functions drop the program's globals when it returns, before the last snapshot.
"""
import builtins
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from types import ModuleType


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


def run_file(path: str, main: ModuleType) -> None:
    set_first_path(os.path.dirname(os.path.realpath(path)), is_needed=False)
    if path.endswith(".pyc"):
        compiled = SourcelessFileLoader("__main__", path)
        loader, code = compiled, compiled.get_code("__main__")
        vars(main).update(__loader__=loader)
    else:
        source = SourceFileLoader("__main__", path)
        code = compile(source.get_data(path), path, "exec", dont_inherit=True)
        vars(main).update(__loader__=source)
    vars(main).update(__file__=path, __cached__=None)
    exec(code or "", vars(main))


def start(program: str, is_module: bool) -> None:
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins)
    run_as_main = getattr(runpy, "_run_module_as_main")  # what the interpreter calls for -m
    path = absolute(program)
    if is_module:
        run_as_main(program)
    elif pkgutil.get_importer(path):  # a directory or a zip file
        set_first_path(path, is_needed=True)
        run_as_main("__main__", alter_argv=False)
    else:
        run_file(path, main)


def run(program: str, is_module: bool) -> None:
    """Reports an uncaught exception without this file's frames, and keeps it as Python does."""
    try:
        start(program, is_module)
    except Exception as error:
        traceback = error.__traceback__
        while traceback and traceback.tb_frame.f_globals is globals():
            traceback = traceback.tb_next
        sys.last_type, sys.last_value, sys.last_traceback = type(error), error, traceback
        sys.excepthook(type(error), error.with_traceback(traceback), traceback)
        sys.exit(1)
