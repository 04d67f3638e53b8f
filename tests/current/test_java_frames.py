"""The frames of conda-forge's JDK, which also has virtual threads."""
from pathlib import Path

import pytest

from support import from_conda
from tools.frames.java import NATIVE, JavaChecks, Jdk, java_functions, look_at
from tools.frames.judge import merged
from tools.stack.looks import Target, look, thread_named


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    return Jdk(from_conda("openjdk=25") / "lib/jvm", tmp_path_factory.mktemp("classes"),
               Path(__file__).with_name("Upcall.java"))


class TestCurrent(JavaChecks):
    pass


@pytest.mark.parametrize("options", [["-Xint"], ["-Xbatch", "-XX:+UseCompactObjectHeaders"]])
def test_a_virtual_thread_with_most_of_its_frames_on_the_heap(java, options):
    thread, = (each for each in look_at(java, "virtual", *options)["threads"] if each["notes"])
    assert thread["name"].startswith("ForkJoinPool-1-worker-")
    assert not thread["stopped"]
    note, = thread["notes"]
    assert note["kind"] == "virtual_thread" and note["text"].endswith('"shopper"')
    functions = [name for name in java_functions(thread) if "lambda$" not in name]
    assert functions[:106] == ["Waiting.block", *["Waiting.deep"] * 101, "Waiting.inner",
                               "Waiting.outer", "java.lang.VirtualThread.run",
                               "jdk.internal.vm.Continuation.run"]
    assert any(frame["function"] == "Waiting.outer" and not frame["address"]
               for frame in thread["frames"])


def test_calls_through_the_foreign_function_interface(java):
    with Target(*java.command("--enable-native-access=ALL-UNNAMED", "Upcall", NATIVE)) as target:
        thread = thread_named(look(target.pid, status=None), "main")
    assert java_functions(thread) == ["Waiting.block", "Upcall.compare", "Upcall.main"]
    frames = merged(thread)
    between = frames[frames.index(("java", "Upcall.compare")):frames.index(("java", "Upcall.main"))]
    assert "qsort" in str(between)
