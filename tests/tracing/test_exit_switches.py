"""Under clang, a span whose two cases share their code has a switch at its exit too."""
import re
import struct

import pytest

from support import run
from tracing.attach import recording, serving, switch_a_busy_server
from tracing.drive import HERE, check, compile_to, counts, lines, printed, record

CLANG = "clang-19 -O2 -g -D_GNU_SOURCE -no-pie"
ROLE_EXIT_SWITCH = 4

# It prints the opcode of the exit's switch, whose address it is given, after each step.
HOST = """#include <jitlamp/trace.h>
#include <stdio.h>
#include <stdlib.h>
static volatile unsigned char *exit_switch;
static void choose(const char *selection)
{
    if (jitlamp_trace_select(selection, JITLAMP_TRACE_RECORD, NULL)) abort();
}
__attribute__((noinline)) void work(const char *selection)
{
    JITLAMP_SPAN(vm, work, "");
    JITLAMP_EVENT(vm, inside, "");
    choose(selection);
}
int main(int argc, char **argv)
{
    jitlamp_trace_options options = {.size = sizeof options, .rings_path = argv[1]};
    exit_switch = (unsigned char *)strtoul(argv[argc - 1], NULL, 0);
    if (jitlamp_trace_start(&options, NULL)) return 1;
    printf("%x", *exit_switch);
    work("vm:work");
    work("");
    work("vm:inside");
    work("");
    printf(" %x", *exit_switch);
    jitlamp_trace_stop();
    printf(" %x", *exit_switch);
}"""


def exit_switches(program):
    address = int(re.search(r"jitlamp_sites1 +\w+ +(\w+)", run("readelf", "-SW", program))[1], 16)
    run("objcopy", "--dump-section", f"jitlamp_sites1={program}.sites", program, f"{program}.copy")
    records = struct.iter_unpack("<i10xB9x", program.with_suffix(".sites").read_bytes())
    return [address + 24 * index + target for index, (target, role) in enumerate(records)
            if role == ROLE_EXIT_SWITCH]


@pytest.fixture
def host(tmp_path):
    (tmp_path / "host.c").write_text(HOST)
    compile_to(tmp_path / "host", CLANG, tmp_path / "host.c")
    switch, = exit_switches(tmp_path / "host")
    return [tmp_path / "host", tmp_path / "t", hex(switch)]


def test_it_stays_on_until_tracing_stops_and_only_traced_spans_end(host):
    assert run(*host) == "a9 e9 a9"
    assert lines(host[1]) == ["> vm:work", "< vm:work", "- vm:inside"]


def test_a_breakpoint_on_it_keeps_the_span_off_and_the_trace_says_so(host):
    run("gdb", "-nx", "-batch", "-ex", f"break *{host[2]}", "-ex", "ignore 1 9", "-ex", "run",
        "--args", *host)
    assert lines(host[1]) == ["- vm:inside"]
    assert "kept the site vm:work off" in printed(host[1])[1]


def test_switching_under_running_threads_leaves_every_span_whole(tmp_path):
    compile_to(tmp_path / "host", CLANG, HERE / "host.c")
    assert exit_switches(tmp_path / "host")
    record(tmp_path / "t", tmp_path / "host", "switching", 20_000, timeout=900)
    assert set(check(tmp_path / "t")) <= {"events", "overwritten"}
    assert "host:inner" in counts(tmp_path / "t") and "unwound" not in printed(tmp_path / "t")[0]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    program = tmp_path_factory.mktemp("clang") / "server"
    compile_to(program, CLANG, HERE / "server.c")
    return program


def test_a_run_from_outside_switches_them_on_and_off(server, tmp_path):
    def opcodes():
        with open(f"/proc/{running.pid}/mem", "rb", 0) as memory:
            return {memory.seek(address) and memory.read(1) for address in exit_switches(server)}

    with serving(server) as running:
        with recording(running.pid, "-e", "*", "-o", tmp_path / "t"):
            assert opcodes() == {b"\xe9"}
        assert opcodes() == {b"\xa9"}


def test_rounds_of_switching_from_outside(server, tmp_path):
    assert switch_a_busy_server(tmp_path / "t", 10, server)
    assert "unwound" not in printed(tmp_path / "t")[0]
