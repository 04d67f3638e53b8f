"""The checks of CPython's frames. A test module gives them the fixture `python`."""
import os
from pathlib import Path

import docutils

from support import BUILD, JITLAMP, run
from tools.crash.cores import kernel_core
from tools.crash.reports import report
from tools.frames.judge import frames_in, is_in_order, judged_stops, merged, random_stops
from tools.stack.looks import Target, functions_of, look

PROGRAMS = Path(__file__).resolve().parent / "programs"
WAITING = PROGRAMS / "waiting.py"
NATIVE = BUILD / "tests/tools/frames/libframes_native.so"
CALLS = {"<module>": {"turn"}, "turn": {"__init__", "key", "produce", "outer", "fail"},
         "__init__": {"leaf"}, "key": {"leaf"}, "produce": {"leaf"}, "outer": {"inner"},
         "inner": {"leaf"}, "leaf": set(), "fail": set()}


def line_of(text):
    number, = (at for at, line in enumerate(WAITING.read_text().splitlines(), 1) if text in line)
    return number


def with_docutils(directory):
    """An environment in which any Python finds Debian's, and nothing else of Debian's."""
    for name in ("docutils", "roman.py"):
        (directory / name).symlink_to(Path(docutils.__file__).parent.with_name(name))
    return {**os.environ, "PYTHONPATH": str(directory), "PYTHONDONTWRITEBYTECODE": "1"}


def look_at(python, scene, *options, threads=1):
    with Target(python, WAITING, scene, NATIVE) as target:
        target.await_calls(threads)
        return look(target.pid, *options)["threads"]


def python_functions(thread):
    return [function for function, _, _ in frames_in(thread, "python")]


class PythonChecks:
    def test_its_own_traceback_agrees(self, python, tmp_path):
        for own, ours in judged_stops([python, PROGRAMS / "convert.py"], "python", 25,
                                      env=with_docutils(tmp_path)):
            assert ours == own

    def test_no_stop_shows_a_call_that_cannot_happen(self, python):
        with Target(python, PROGRAMS / "calls.py") as target:
            outcomes, impossible = random_stops(target.pid, "python", "<module>", 40, CALLS)
        assert outcomes["whole"] >= 37 and not impossible

    def test_generators_and_coroutines_with_the_interpreter_folded_away(self, python):
        thread, = look_at(python, "layers")
        assert frames_in(thread, "python")[:3] == [
            ("wait", str(WAITING), line_of("os.read(0")),
            ("generator", str(WAITING), line_of("yield wait")),
            ("coroutine", str(WAITING), line_of("list(generator"))]
        assert python_functions(thread)[-2:] == ["layers", "<module>"]
        assert "_PyEval_EvalFrameDefault" not in functions_of(thread)
        assert functions_of(thread)[-1] == "_start" and "read" in functions_of(thread)[0]

    def test_an_option_shows_each_frame_before_the_loop_that_runs_it(self, python):
        thread, = look_at(python, "layers", "--runtime-frames")
        frames = [frame for frame in thread["frames"] if not frame["inlined"]]
        after_python = [outer["function"] for inner, outer in zip(frames, frames[1:])
                        if inner["language"] == "python" and outer["language"] != "python"]
        assert len(after_python) > 2 and set(after_python) == {"_PyEval_EvalFrameDefault"}

    def test_calls_through_c_stand_in_their_order(self, python):
        thread, = look_at(python, "callback")
        assert is_in_order([("python", "wait"), ("python", "called_back"), ("native", "call_back"),
                            ("python", "callback"), ("python", "<module>")], merged(thread))

    def test_a_thread_that_c_started(self, python):
        first, other = look_at(python, "foreign_thread", threads=2)
        assert python_functions(first) == ["foreign_thread", "<module>"]
        assert python_functions(other) == ["wait", "called_back"]
        assert is_in_order([("python", "called_back"), ("native", "run_thread")], merged(other))

    def test_a_child_of_fork(self, python):
        with Target(python, WAITING, "forked") as target:
            target.enter_child()
            target.await_calls()
            assert python_functions(look(target.pid)["threads"][0]) == [
                "wait", "forked", "<module>"]

    def test_who_holds_the_gil_and_which_threads_are_alike(self, python):
        first, *others = look_at(python, "threads", threads=4)
        has_gil = run(python, "-c", "import sys; print(getattr(sys, '_is_gil_enabled', 1) == 1 or "
                      "sys._is_gil_enabled())") == "True\n"
        assert [note["kind"] for note in first["notes"]] == ["holds_gil"] * has_gil
        assert not any(thread["notes"] for thread in others)
        assert all("parked" in python_functions(thread) for thread in others)
        assert first["group"] not in {thread["group"] for thread in others}

    def test_names_stay_text(self, python):
        with Target(python, WAITING, "names") as target:
            target.await_calls()
            frames = frames_in(look(target.pid)["threads"][0], "python")
            assert frames[1] == ("größe_変数_𐐷", r"dir\xff/\x1b[2J.py", 1)
            assert "\x1b" not in run(JITLAMP, "stack", target.pid)

    def test_a_deep_stack_is_whole(self, python):
        thread, = look_at(python, "deep")
        assert python_functions(thread) == ["wait", *["deep"] * 100_001, "<module>"]

    def test_a_crash_in_an_extension_shows_the_line_that_called_it(self, python, tmp_path):
        thread, = report(python, kernel_core([python, WAITING, "crash", NATIVE], tmp_path))[
            "threads"]
        assert merged(thread)[0] == ("native", "store")
        assert frames_in(thread, "python")[0] == ("crash", str(WAITING), line_of(".store("))
