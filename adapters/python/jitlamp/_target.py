"""What another process runs for --pid. It imports only what is built in, and adds no module."""
import _imp
import posix
import sys


def write(extension: str, path: str, omit_strings: bool) -> str:
    """Returns the error, or nothing. The package need not be on this process's sys.path."""
    try:
        spec = sys.modules["_frozen_importlib"].ModuleSpec("jitlamp._heap", None, origin=extension)
        _imp.create_dynamic(spec).heap_snapshot(path, omit_strings=omit_strings)
    except Exception as error:
        return str(error) or type(error).__name__
    return ""


def answer(pipe_path: str, error: str) -> None:
    pipe = posix.open(pipe_path, posix.O_WRONLY | posix.O_NONBLOCK)
    try:
        posix.write(pipe, error.encode(errors="replace")[:2000] + b"\n")
    finally:
        posix.close(pipe)


def handle_request(folder: str, extension: str, path: str, omit_strings: bool) -> None:
    error = write(extension, path, omit_strings)
    try:
        answer(f"{folder}/answer", error)
    except OSError:  # nobody is waiting any more, or would remove the folder
        try:
            posix.unlink(f"{folder}/answer")
            posix.unlink(f"{folder}/script.py")
            posix.rmdir(folder)
        except OSError:
            pass
