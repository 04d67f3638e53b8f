"""Each thread's last events and open spans, with `trace print` as the judge."""
import json
import re
import subprocess

import pytest

from support import BUILD, JITLAMP, ROOT, run
from tools.crash.cores import gdb_core, kernel_core
from tools.crash.reports import HOST, names, report, text
from tracing.drive import compile_to

IN_FILE = {"JITLAMP_TRACE": "*", "JITLAMP_TRACE_FILE": "rings.trace"}


def brief(events):
    return [(event["site"], event["text"]) for event in events]


def assert_story(found, count):
    main, worker = found["threads"]
    assert brief(main["events"])[-3:] == [
        ("vm:tick", str(count - 1)), ("vm:ticks", ""), ("vm:call", "outer")]
    assert brief(worker["events"]) == [("worker:job", r"bell\x07"), ("worker:parked", "for good")]
    assert worker["open_spans"] == worker["events"][:1]


@pytest.mark.parametrize("dump", [kernel_core, gdb_core])
def test_rings_in_a_file(dump, tmp_path):
    core = dump([HOST, "trace", "1000"], tmp_path, IN_FILE)
    found = report(HOST, core, "--last=7")
    assert_story(found, 1000)
    assert brief(found["threads"][0]["open_spans"]) == [
        ("vm:run", "1000 events"), ("vm:call", "outer")]
    output = text(HOST, core, "--last=7")
    for thread in found["threads"]:
        def printed(*options):
            return subprocess.run(
                [JITLAMP, "trace", "print", "rings.trace", "-t", str(thread["id"]), *options],
                cwd=tmp_path, capture_output=True, text=True, timeout=120).stdout.splitlines()[-7:]
        assert thread["events"] == [json.loads(line) for line in printed("--json")]
        assert "Last events:\n" + "\n".join(printed()) in output


def test_an_events_stack_is_named(tmp_path):
    toy = BUILD / "examples/toy"
    core = kernel_core([toy, "--backtrace", ROOT / "examples/toy/crash.toy"], tmp_path,
                       {**IN_FILE, "JITLAMP_TRACE_STACKS": "runtime:print"})
    stack = report(toy, core)["threads"][0]["events"][-1]["stack"]
    places = [(frame["function"], frame["file"].split("/")[-1]) for frame in stack if frame["file"]]
    assert ("main", "crash.toy") in places and ("run", "main.c") in places
    assert re.search(r"(?s)Last events:.*runtime:print.* run at \S*main.c:", text(toy, core))


def test_an_events_stack_is_named_from_where_the_options_say(tmp_path):
    (tmp_path / "library.c").write_text("void call(void (*back)(void)) {\n back(); }")
    (tmp_path / "host.c").write_text("""#include <jitlamp/trace.h>
        #include <execinfo.h>
        void call(void (*back)(void));
        static size_t take(uintptr_t *to, size_t most) { return backtrace((void **)to, most); }
        static void hit(void) { JITLAMP_EVENT(vm, hit, "here"); }
        int main(void) {
            jitlamp_trace_set_stack_callback(take);
            jitlamp_trace_start_from_env();
            call(hit);
            __builtin_trap();
        }""")
    library, root = tmp_path / "library.so", tmp_path / "root"
    run("cc", "-g", "-shared", "-o", library, "library.c", cwd=tmp_path)
    compile_to(tmp_path / "host", "gcc -g", tmp_path / "host.c", library)
    core = kernel_core([tmp_path / "host"], tmp_path, {**IN_FILE, "JITLAMP_TRACE_STACKS": "*"})
    program = (tmp_path / "host").rename(tmp_path / "moved")

    def assert_named(*options):
        found = json.loads(run(JITLAMP, "crash", "--json", program, core, *options, status=None))
        stack = found["threads"][0]["events"][-1]["stack"]
        assert [(frame["function"], frame["line"]) for frame in stack[:3]] == [
            ("hit", 5), ("call", 2), ("main", 9)]

    assert_named()
    copy = root / library.relative_to("/")
    copy.parent.mkdir(parents=True)
    library.rename(copy)
    assert_named("--sysroot", root, "--trace", tmp_path / "rings.trace")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", copy))[1]
    (root / ".build-id" / build_id[:2]).mkdir(parents=True)
    copy.rename(root / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug")
    assert_named("--debug-file-directory", root)


def test_rings_in_the_memory_of_a_stripped_host_that_have_gone_round(tmp_path):
    run("objcopy", "-S", HOST, tmp_path / "host")
    core = kernel_core([tmp_path / "host", "trace", "5000"], tmp_path)
    found = report(tmp_path / "host", core)
    assert_story(found, 5000)
    assert len(found["threads"][0]["events"]) == 20
    assert brief(found["threads"][0]["open_spans"]) == [("vm:run", None), ("vm:call", "outer")]
    assert re.search(r"> vm:run \(its arguments are no longer in the trace\)\n.*  > vm:call outer",
                     text(HOST, core))


def test_a_file_that_has_moved_or_is_from_another_run(tmp_path):
    core = kernel_core([HOST, "trace"], tmp_path, IN_FILE).rename(tmp_path / "first")
    kernel_core([HOST, "trace"], tmp_path, IN_FILE)
    assert_story(report(HOST, core), 16)  # from where the restart has put it
    moved = (tmp_path / "rings.trace.1").rename(tmp_path / "moved")
    for name in ("rings.trace", ".rings.trace.rings"):
        (tmp_path / name).unlink()
    for reason in ("cannot be read; if it has moved, give --trace", "overwritten"):
        found = report(HOST, core, status=1)
        main = found["threads"][0]
        assert reason in found["missing"][0] and not main["events"] and "outer" in names(main)
        assert brief(main["open_spans"]) == [("vm:run", None), ("vm:call", None)]
        kernel_core([HOST, "trace"], tmp_path, IN_FILE)
    assert_story(report(HOST, core, "--trace", moved), 16)


def test_a_damaged_file_gives_the_events_that_are_whole(tmp_path):
    core = kernel_core([HOST, "trace"], tmp_path, IN_FILE)
    trace = tmp_path / ".rings.trace.rings"
    trace.write_bytes(trace.read_bytes().replace(b"bell", b"ball"))
    found = report(HOST, core, status=1)
    assert "are damaged" in found["missing"][0]
    assert brief(found["threads"][1]["events"]) == [("worker:parked", "for good")]


def test_gcore_of_a_live_process_has_no_later_events(tmp_path):
    with subprocess.Popen([HOST, "wait", "1000"], cwd=tmp_path, env=IN_FILE, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        run("gcore", "-o", "live", process.pid, cwd=tmp_path)
    assert "vm:tick 1999" in run(JITLAMP, "trace", "print", tmp_path / "rings.trace")
    found = report(HOST, tmp_path / f"live.{process.pid}", "--last=2")
    main, = (thread for thread in found["threads"] if thread["id"] == process.pid)
    assert found["signal"] is None and not main["got_signal"] and not main["open_spans"]
    assert brief(main["events"]) == [("vm:tick", "999"), ("vm:ticks", "")]


def test_the_open_spans_of_the_coroutine_that_was_running(tmp_path):
    host = BUILD / "tests/tracing/trace_coroutines"
    thread, = report(host, kernel_core([host, "crash"], tmp_path, IN_FILE))["threads"]
    assert brief(thread["open_spans"]) == [
        ("web:schedule", ""), ("web:outer", "0"), ("web:inner", "0")]
    assert [span.get("coroutine") for span in thread["open_spans"]] == [None, 1, 1]
