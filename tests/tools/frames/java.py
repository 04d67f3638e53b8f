"""The checks of HotSpot's frames. A test module gives them the fixture `java`, which is a Jdk."""
import contextlib
import os
import re
import struct
import subprocess
from pathlib import Path

import pytest

from support import BUILD, JITLAMP, run
from tools.crash.cores import kernel_core
from tools.crash.reports import report
from tools.frames.judge import frames_in, is_in_order, judged_stops, merged, random_stops
from tools.stack.looks import Target, functions_of, look, thread_named

PROGRAMS = Path(__file__).resolve().parent / "programs/java"
NATIVE = BUILD / "tests/tools/frames/libframes_java.so"
SOURCES = sorted(PROGRAMS.glob("*.java"))
SMALL = ["-Xmx64m", "-XX:-UsePerfData", "-XX:CompressedClassSpaceSize=32m",
         "-XX:ReservedCodeCacheSize=48m"]
# They make the scene "compiled" the same each time.
COMPILING = ["-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,Waiting$Gate::pass"]
RELOADING = ["-XX:+UseSerialGC", "-Xbatch", "-XX:TieredStopAtLevel=1", "-XX:-Inline",
             "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Reloading$*::*",
             "Reloading"]
# The JVM may load a class in any method.
CALLS = {f"Calls{caller}": {"java.lang.ClassLoader.loadClass",
                            *(name if "java" in name else f"Calls{name}" for name in callees)}
         for caller, callees in {
             ".main": [".turn", "java.io.PrintStream.println"],
             ".turn": ["$Square.area", "$Line.area", "$Ring.area", ".doubled", ".copy", ".pass"],
             "$Square.area": [".leaf"], "$Line.area": [], "$Ring.area": [".many"],
             ".many": [".leaf"], ".doubled": [".leaf"], ".leaf": [], ".pass": [".fail"],
             ".fail": [],
             ".copy": ["java.lang.System.arraycopy", "java.lang.System.nanoTime",
                       "java.lang.Math.sin"]}.items()}
# Options under which the calls of Calls.java are made in different ways.
MODES = {"interpreted": ["-Xint"], "compiled": [],
         "C1": ["-XX:TieredStopAtLevel=3", "-XX:-Inline"],
         "mixed": ["-XX:-Inline", "-XX:CompileCommand=quiet",
                   *(f"-XX:CompileCommand=exclude,Calls*::{name}"
                     for name in ("area", "doubled", "pass"))]}


class Jdk:
    def __init__(self, home, directory, *more_sources):
        self.home, self.directory = Path(home), directory
        run(self.home / "bin/javac", "-J-XX:TieredStopAtLevel=1", "-encoding", "UTF-8", "-d",
            directory, *SOURCES, *more_sources)

    def command(self, *words):
        return [self.home / "bin/java", *SMALL, "-Dfile.encoding=UTF-8", "-cp", self.directory,
                *words]

    def scene(self, name, *options):
        return self.command(*options, "Waiting", name, NATIVE)

    def javac(self, period, *options):
        return self.command(f"-Dperiod={period}", *options, "Compile", *SOURCES)


@contextlib.contextmanager
def waiting(java, scene, *options):
    with Target(*java.scene(scene, *options), stderr=subprocess.DEVNULL) as target:
        yield target


def look_at(java, scene, *options, status=None):
    """The status is left open, since the JVM's other threads may be anywhere."""
    with waiting(java, scene, *options) as target:
        return look(target.pid, status=status)


def at(function, text):
    number, = (at for at, line in enumerate((PROGRAMS / "Waiting.java").read_text().splitlines(), 1)
               if text in line)
    return f"Waiting{function}", "Waiting.java", number


def java_functions(thread):
    return [function for function, _, _ in frames_in(thread, "java")]


def misstate_version(pid, version):
    """Makes a JVM say that it is another version."""
    start, path = next((int(line.split("-")[0], 16), line.split()[-1])
                       for line in Path(f"/proc/{pid}/maps").read_text().splitlines()
                       if line.endswith("/libjvm.so"))
    offset, = (int(line.split()[0], 16) for line in run("nm", path).splitlines()
               if line.endswith("Abstract_VM_Version17_vm_major_versionE"))
    write_memory(pid, start + offset, struct.pack("i", version))


def write_memory(pid, address, data):
    with open(f"/proc/{pid}/mem", "wb") as memory:
        os.pwrite(memory.fileno(), data, address)


BLOCK = ("Waiting.block", "Waiting.java", None)
LAYERS = [at(".inner", "in inner"), at(".outer", "in outer")]


def check_compiled(thread):
    assert frames_in(thread, "java")[2:5] == [
        at("$Gate.step", "in step"), at("$Gate.run", "in run"), at(".compiled", "in compiled")]
    frames = [frame for frame in thread["frames"] if frame["language"] == "java"]
    assert [frame["inlined"] for frame in frames[2:5]] == [True, True, False]
    assert not any(frame["approximate"] for frame in frames)
    assert "JavaMain" in functions_of(thread)


class JavaChecks:
    def test_its_own_trace_agrees_in_javac(self, java):
        for own, ours in judged_stops(java.javac(11), "java", 15):
            assert ours == own

    def test_an_interpreted_frame_is_not_marked_as_generated(self, java):
        frames = thread_named(look_at(java, "wait", "-Xint"), "main")["frames"]
        assert [frame["generated"] for frame in frames
                if frame["function"] == "Waiting.main"] == [False]

    @pytest.mark.parametrize("mode", MODES)
    def test_no_stop_shows_a_call_that_cannot_happen(self, java, mode):
        with Target(*java.command("-XX:+UseSerialGC", *MODES[mode], "Calls")) as target:
            outcomes, impossible = random_stops(target.pid, "java", "Calls.main", 10, CALLS)
        assert outcomes["whole"] >= 7 and not impossible

    @pytest.mark.parametrize("compiler", ["-XX:-TieredCompilation", "-XX:TieredStopAtLevel=1"])
    def test_inlined_calls_in_a_loop_that_was_compiled_as_it_ran(self, java, compiler):
        check_compiled(thread_named(look_at(java, "compiled", *COMPILING, compiler), "main"))

    def test_a_frame_that_awaits_deoptimization(self, java):
        with waiting(java, "deoptimized", *COMPILING, "-XX:TieredStopAtLevel=1") as target:
            before = thread_named(look(target.pid, status=None), "main")
            print(file=target.process.stdin, flush=True)
            assert target.read_line() == "loaded\n"
            after = thread_named(look(target.pid, status=None), "main")
        check_compiled(after)
        assert len({frame["address"] for frame in before["frames"] + after["frames"]
                    if frame["function"] == "Waiting.compiled"}) == 2

    def test_frames_that_java_hides_are_folded_and_an_option_shows_them(self, java):
        with waiting(java, "hidden") as target:
            folded, whole = (thread_named(look(target.pid, *options, status=None), "main")
                             for options in ([], ["--runtime-frames"]))
        assert frames_in(folded, "java") == frames_in(whole, "java")
        assert frames_in(folded, "java")[2:] == [*LAYERS, at(".hidden", ".invoke(action)"),
                                                 at(".main", '"hidden"')]
        for name in ("Waiting$$Lambda", "LambdaForm$", "JavaCalls::", "StubRoutines"):
            assert name not in str(folded) and name in str(whole)

    def test_calls_through_c_stand_in_their_order(self, java):
        assert is_in_order(
            [("native", "Java_Waiting_block"), ("java", "Waiting.block"),
             ("java", "Waiting.calledBack"), ("native", "Java_Waiting_callBack"),
             ("java", "Waiting.callBack"), ("java", "Waiting.main"), ("native", "JavaMain")],
            merged(thread_named(look_at(java, "callback"), "main")))

    def test_a_thread_that_c_started(self, java):
        thread = thread_named(look_at(java, "foreign_thread"), "attached from C, with a long name")
        assert frames_in(thread, "java") == [BLOCK, at(".calledBack", "in calledBack")]
        assert is_in_order([("java", "Waiting.calledBack"), ("native", "run_thread")],
                           merged(thread))

    def test_java_frames_beneath_native_code_that_cannot_be_unwound(self, java):
        thread = thread_named(look_at(java, "forgetful", status=1), "main")
        assert thread["stopped"] and java_functions(thread) == [
            "Waiting.block", "Waiting.calledBack", "Waiting.callBackAndForget", "Waiting.main"]

    def test_a_bad_method_costs_only_its_own_frame(self, java):
        thread = thread_named(look_at(java, "damaged", status=1), "main")
        assert frames_in(thread, "java")[1:] == [(None, None, None), *LAYERS,
                                                 at(".main", '"damaged"')]
        assert "is damaged" in str(thread) and "JavaMain" in functions_of(thread)

    @pytest.mark.parametrize("options", [
        "-XX:+UseSerialGC", "-XX:+UseG1GC", "-XX:+UseShenandoahGC", "-XX:+UseZGC",
        "-XX:+UseParallelGC -XX:-UseCompressedOops -XX:-UseCompressedClassPointers -Xshare:off "
        "-Xlog:disable"])
    def test_names_are_whole_and_stay_text(self, java, options):
        with waiting(java, "names", *options.split()) as target:
            found = look(target.pid, status=None)
            assert "\x1b" not in run(JITLAMP, "stack", target.pid, status=None)
        thread = thread_named(found, "a name of more than fifteen bytes")
        assert java_functions(thread)[1] == "Waiting.größe_変数_𐐷"
        assert thread_named(found, r"größe 変数 𐐷 \x1b[2J")

    def test_a_class_is_unloaded_just_after_a_look(self, java):
        with Target(*java.command(*RELOADING, -1)) as target:
            for _ in range(10):
                thread = thread_named(look(target.pid, status=None), "main")
                assert len(set(re.findall("First|Second", str(java_functions(thread))))) <= 1
                assert None not in java_functions(thread)

    def test_a_profile_stays_right_as_code_is_freed_and_classes_are_unloaded(self, java, tmp_path):
        run(JITLAMP, "profile", "--rate", 500, "-o", tmp_path / "stacks.folded", "--",
            *java.command(*RELOADING, 30))
        assert set(re.findall(r"Reloading.run(\w+);Reloading.(\w+).run;Reloading.(\w+).call;",
                              (tmp_path / "stacks.folded").read_text())) == {
            ("First",) * 3, ("Second",) * 3}

    def test_a_deep_stack_is_whole(self, java):
        assert java_functions(thread_named(look_at(java, "deep", "-Xss16m"), "main")) == [
            "Waiting.block", *["Waiting.deep"] * 20_001, "Waiting.main"]

    def test_a_crash_in_jni_shows_the_line_that_called_it(self, java, tmp_path):
        core = kernel_core(java.scene("crash", "-XX:+UseSerialGC"), tmp_path)
        found = report(java.home / "bin/java", core)
        core.unlink()
        thread = found["threads"][0]
        assert thread["name"] == "main"
        assert is_in_order([("native", "Java_Waiting_store"), ("java", "Waiting.store")],
                           merged(thread))
        assert frames_in(thread, "java")[1:] == [*LAYERS, at(".main", '"crash"')]
        assert (found["original_fault"]["name"], found["original_fault"]["address"]) == (
            "SIGSEGV", "0x0")
