"""Code addresses and stacks in traces."""
import json
import re
import shutil

import pytest

from support import BUILD, ROOT, run
from tracing.drive import bare, check, compile_to, events, lines, printed, record, trace

HOST = BUILD / "tests/listeners/events_host"
SOURCE = ROOT / "tests/listeners/events_host.c"
CALLED = 1 + SOURCE.read_text().split("/* LINE called */")[0].count("\n")


def recorded(tmp_path, mode, *options, host=HOST):
    record(tmp_path / "trace", host, mode, options=options)
    return tmp_path / "trace"


def test_an_address_is_named_as_of_its_event(tmp_path):
    path = recorded(tmp_path, "lifetime")
    shown = lines(path)
    base = int(re.search(r"first at (0x\w+)", shown[1])[1], 16)
    assert shown == [
        f"- vm:mention at  7 {base + 20:#x}.",
        f"- jitlamp:code_added first at {base:#x}, 48 bytes",
        "- vm:called from first at first.src:3",
        "- vm:mention at  7 first at first.src:2.",
        f"- jitlamp:code_moved first to {base + 64:#x}, from {base:#x}",
        rf"- jitlamp:code_added sec\x0aond at {base:#x}, 48 bytes",
        r"- vm:called from sec\x0aond at sec\x0aond.src:3",
        r"- vm:mention at  7 sec\x0aond at sec\x0aond.src:2.",
        "- vm:mention at  7 first at first.src:1.",
        rf"- jitlamp:code_removed sec\x0aond at {base:#x}, 48 bytes",
        f"- jitlamp:code_removed first at {base + 64:#x}, 48 bytes",
        f"- vm:mention at  7 {base + 20:#x}.",
        shown[-2],
        "- vm:mention at  7 (nil)."]
    assert re.fullmatch(rf"- vm:mention at  7 called_back at {SOURCE}:\d+\.", shown[-2])
    assert check(path) == {"events": 14}


def test_inlined_calls_are_shown(tmp_path):
    assert lines(recorded(tmp_path, "inlined", "-e", "vm")) == [
        "- vm:mention at  7 callee at b.src:4, inlined in caller at a.src:30."]


def test_a_name_outlives_the_event_of_its_arrival(tmp_path):
    shown = lines(recorded(tmp_path, "wrapped", "--ring", "16K"))
    assert shown[-1] == "- vm:mention at  7 early at early.src:1."
    assert not any("code_added" in line for line in shown)


def stack_of(path):
    event, = events(path, "-e", "vm:called")
    return [frame and (frame["function"], frame["line"]) for frame in event["stack"]]


@pytest.mark.parametrize("compiler", ["gcc -O2", "clang-19 -O2 -DJITLAMP_TRACE_FLAG_BUILD"])
def test_a_stack_starts_at_the_site_and_passes_through_generated_code(tmp_path, compiler):
    compile_to(tmp_path / "host", compiler, "-g", SOURCE, SOURCE.with_name("generated.c"))
    path = recorded(tmp_path, "stack", "--stacks", "vm", host=tmp_path / "host")
    stack = stack_of(path)
    assert stack[:3] == [("called_back", CALLED), ("generated", 3), ("generated", 3)]
    assert "main" in dict(stack) and stack[-1][0] == "_start"
    assert re.search(r"vm:called .*\n +#0 called_back at .*\n +#1 generated at generated.src:3\n",
                     printed(path)[0])
    assert "stack" not in events(path, "-e", "jitlamp")[0]
    exported = json.loads(trace("export", path, "-e", "vm"))["traceEvents"][-1]
    assert exported["args"]["stack"] == events(path)[-1]["stack"]


def test_a_stack_that_is_not_whole_says_so(tmp_path):
    assert stack_of(recorded(tmp_path, "deep", "--stacks", "*"))[63:] == [("generated", 3), None]
    _, *frames, end = stack_of(recorded(tmp_path, "long-names", "--stacks", "*"))
    assert frames and end is None
    assert frames == [(chr(ord("A") + 29 - at) * 200, 3) for at in range(len(frames))]
    shown, warned = printed(recorded(tmp_path, "no-unwinder", "--stacks", "vm"))
    assert "(the host gave no stack)" in shown and "needs JITLAMP_JIT_UNWINDER" in warned


def test_live_printing_names_generated_code_and_places_native_code():
    output = run(HOST, "stack", env={"JITLAMP_TRACE_PRINT": "vm", "JITLAMP_TRACE_STACKS": "*"})
    assert bare(output) == ["- vm:called from generated at generated.src:3"]
    assert re.search(rf"#0 {HOST}\+0x\w+\n +#1 generated at generated.src:3\n", output)


def test_another_build_of_the_program_gives_no_names(tmp_path):
    shutil.copy(HOST, tmp_path / "host")
    path = recorded(tmp_path, "stack", "--stacks", "vm", host=tmp_path / "host")
    shutil.copy(HOST.with_name("perf_host"), tmp_path / "host")
    output, errors = printed(path)
    assert re.search(rf"#0 {tmp_path}/host\+0x\w+\n +#1 generated at", output)
    assert errors.count(f"{tmp_path}/host is missing or is another build") == 1


def test_a_host_without_the_jit_part_gives_its_own_callback(tmp_path):
    (tmp_path / "alone.c").write_text("""#include <jitlamp/trace.h>
        #include <execinfo.h>
        static size_t take(uintptr_t *to, size_t most) { return backtrace((void **)to, most); }
        int main(void) {
            jitlamp_trace_set_stack_callback(take);
            jitlamp_trace_start_from_env();
            JITLAMP_EVENT(vm, called, "here");
        }""")
    compile_to(tmp_path / "alone", "gcc -g", tmp_path / "alone.c")
    assert "jitlamp_jit_" not in run("nm", tmp_path / "alone")
    assert stack_of(recorded(tmp_path, "", "--stacks", "vm", host=tmp_path / "alone"))[0] == (
        "main", 7)


def test_code_that_was_loaded_by_a_relative_path_is_named_from_anywhere(tmp_path):
    (tmp_path / "library.c").write_text("int in_library(void) { return 0; }")
    (tmp_path / "host.c").write_text("""#include <jitlamp/trace.h>
        #include <dlfcn.h>
        int main(void) {
            jitlamp_trace_start_from_env();
            void *function = dlsym(dlopen("./library.so", RTLD_NOW), "in_library");
            JITLAMP_EVENT(vm, mention, "%pS; %pS", function, (void *)main);
        }""")
    run("cc", "-g", "-shared", "-o", "library.so", "library.c", cwd=tmp_path)
    compile_to(tmp_path / "host", "gcc -g", tmp_path / "host.c")
    record(tmp_path / "trace", "/lib64/ld-linux-x86-64.so.2", "./host", cwd=tmp_path)
    assert lines(tmp_path / "trace") == [
        f"- vm:mention in_library at {tmp_path}/library.c:1; main at {tmp_path}/host.c:3"]


def test_a_thread_is_not_cancelled_in_the_callback_of_an_add():
    assert run(HOST, "cancelled", timeout=30) == "code_added\ncode_removed\n"


def test_a_child_does_not_wait_for_a_stack_that_another_thread_was_taking(tmp_path):
    path = recorded(tmp_path, "forks", "-e", "vm", "--stacks", "vm", "--ring", "16K")
    gone = int(re.search(r"(\d+) events of processes that had ended", printed(path)[1])[1])
    assert gone < 150 and (200 - gone) * ["in_child"] == [
        event["stack"][1]["function"] for event in events(path) if "in_child" in event["text"]]
