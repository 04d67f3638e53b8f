"""Tracing a process that is already running."""
import json
import os
import platform
import re
import resource
import signal
import stat
import sys
import time
from pathlib import Path

import pytest

from support import BUILD, JITLAMP, run
from tracing.attach import (PATIENCE, SERVER, next_line, recording, serving, started,
                            switch_a_busy_server)
from tracing.drive import (HERE, MISHAPS, PLUGIN, bare, check, compile_to, counts, lines, printed,
                           record, trace)

assert platform.machine() == "x86_64", "server.c generates code for x86-64"
SHARED = ["-x", "none", BUILD / "libjitlamp.so", f"-Wl,-rpath,{BUILD}"]
MEMFD_CREATE = 319


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "a trace, 100%p"


@pytest.fixture(scope="module")
def static_server(tmp_path_factory):
    program = tmp_path_factory.mktemp("static") / "server"
    compile_to(program, "gcc -O2 -D_GNU_SOURCE -s -Wl,--gc-sections", HERE / "server.c")
    return program


def ticks(first, end):
    return [f"- server:tick {tick}" for tick in range(first, end)]


def code_of(server):
    with open(f"/proc/{server.pid}/mem", "rb", 0) as memory:
        return [os.pread(memory.fileno(), int(end, 16) - int(start, 16), int(start, 16))
                for start, end in re.findall(r"(?m)^(\w+)-(\w+) r-x",
                                             Path(f"/proc/{server.pid}/maps").read_text())]


def refusal(server, *options, **more):
    """The process must be left as it was."""
    before = code_of(server)
    message = trace("record", "-p", server.pid, "--duration", 0, *options, status=2, **more)
    assert code_of(server) == before and not os.listdir()
    assert message.startswith("jitlamp: ") and message.count("\n") == 1
    return message


def test_only_the_events_of_each_run_are_recorded(path):
    with serving() as server:
        before = code_of(server)
        for first in (5, 13):
            server.ask("tick 5")
            with recording(server.pid, "-e", "server:tick", "-o", path):
                server.ask("tick 3")
            assert lines(path) == ticks(first, first + 3) and check(path) == {"events": 3}
            assert code_of(server) == before
        assert len(os.listdir(f"/proc/{server.pid}/task")) == 1
        server.exit()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_the_flag_build(path):
    compile_to("server", "clang-19 -O2 -DJITLAMP_TRACE_FLAG_BUILD -D_GNU_SOURCE", HERE / "server.c")
    with serving("./server") as server:
        with recording(server.pid, "-o", path):
            assert server.ask("tick 1") and not server.ask("fork")
        assert not server.ask("probe")
    assert lines(path) == ["> server:request 0", "  - server:tick 0", "< server:request"]


@pytest.mark.parametrize("emulator", [["valgrind", "-q", "--tool=none"], ["qemu-x86_64"]],
                         ids=["valgrind", "qemu-user"])
def test_an_emulator_needs_the_flag_build(path, emulator, request):
    with serving(*emulator, SERVER) as server:
        assert f"runs under {request.node.callspec.id}, which" in refusal(server)
        assert not server.ask("probe")
    compile_to("server", "gcc -DJITLAMP_TRACE_FLAG_BUILD -D_GNU_SOURCE", HERE / "server.c")
    with serving(*emulator, "./server") as server:
        server.ask("tick 1")
        with recording(server.pid, "-e", "server:tick", "-o", path):
            server.ask("tick 2")
    assert lines(path) == ticks(1, 3)


def test_an_idle_host_keeps_no_request(path):
    with serving() as server:
        assert "wrote 0 events" in trace("record", "-p", server.pid, "--duration", 0.01, "-o", path)
        assert not server.ask("probe") and not server.ask("flag 0")
        assert server.ask("tick 5") and not server.rings_files() and not check(path)


def test_the_rings_memory_goes_back_though_the_host_is_idle(path):
    with serving() as server:
        with recording(server.pid, "-o", path):
            server.ask("tick 50000")
        assert check(path) == {"events": 150_000}
        assert sum(os.stat(file).st_blocks for file in server.rings_files()) * 512 <= 64 << 10


def test_the_first_hit_may_be_inside_the_allocator(path):
    with serving() as server, recording(server.pid, "-e", "heap", "-o", path):
        server.ask("heap")
    assert lines(path) == ["- heap:allocate 100", "- heap:release"]


def test_spans_that_cross_an_end_of_the_run_are_no_fault(path):
    with serving() as server:
        for _ in range(2):
            with recording(server.pid, "-o", path):
                server.ask("tick 0")
                server.ask("linger")
            assert lines(path) == ["> server:linger"]
            assert check(path) == {"events": 1, "cut_off": 1}


def test_a_child_is_switched_off_and_its_parent_is_not(path):
    with serving() as server, recording(server.pid, "-e", "server:probe",
                                        "-o", path) as command:
        assert [server.ask(order) for order in ("fork", "probe", "fork", "probe")] == [0, 1, 0, 1]
    assert "forked during the run" in command.said
    assert check(path) == {"events": 2}


def test_generated_code_and_libraries_that_come_during_the_run(path):
    with serving(SERVER, PLUGIN) as server:
        server.ask("code 0")
        with recording(server.pid, "-e", "jit,plugin", "-o", path) as command:
            assert '"plugin" matches no site' in command.said
            for order in ("flag 4", "code 0", "plugin -1", "plugin 2"):
                server.ask(order)
        assert not server.ask("flag 5") and not server.ask("code 0")
        listed = [json.loads(line)["site"]
                  for line in trace("list", "-p", server.pid, "--json").splitlines()]
    assert lines(path) == ["- jit:flag 4", "- jit:code 7", "> plugin:run 1", "< plugin:run",
                           "> plugin:run 2", "< plugin:run"]
    assert listed == sorted(["jit:code", "jit:flag", *(
        json.loads(line)["site"] for line in trace("list", SERVER, PLUGIN, "--json").splitlines())])


def test_a_host_that_may_not_make_code_writable(path):
    deny = ("import ctypes, os, sys; assert not ctypes.CDLL(None).prctl(65, 1, 0, 0, 0);"
            "os.execv(sys.argv[1], sys.argv[1:])")
    with serving(sys.executable, "-c", deny, SERVER, PLUGIN) as server:
        with recording(server.pid, "-e", "plugin,server:probe", "-o", path):
            assert [server.ask(order) for order in ("probe", "fork", "plugin 1")] == [1, 0, 0]
    assert check(path) == {"events": 3}


@pytest.mark.parametrize("library", [SHARED, [BUILD / "libjitlamp.a"]], ids=["shared", "static"])
def test_a_plugin_with_its_own_copy_is_traced_with_its_host(path, static_server, library):
    source = path.with_name("plugin.c")
    text = (HERE / "plugin.c").read_text()
    source.write_text(text.replace("jitlamp_trace_start_from_env();", ""))
    compile_to("plugin.so", "gcc -shared -fPIC", source, *library, library=None)
    expected = {"plugin:run": 2, "server:tick": 1}
    record(path, static_server, "./plugin.so", input="plugin -1\ntick 1\nplugin 2\n",
           options=["-e", "plugin,server:tick"])
    assert counts(path) == expected and check(path) == {"events": 5}
    with serving(static_server, "./plugin.so") as server:
        for orders in ["plugin -1", "tick 1", "plugin 2"], ["plugin 3", "tick 1", "plugin 4"]:
            with recording(server.pid, "-e", "plugin,server:tick", "-o", path):
                for order in orders:
                    server.ask(order)
            assert counts(path) == expected and check(path) == {"events": 5}
        server.exit()


def test_a_library_that_was_loaded_first_follows_its_static_host(path, static_server):
    compile_to("plugin.so", "gcc -shared -fPIC", HERE / "plugin.c", *SHARED, library=None)
    record(path, "env", "LD_PRELOAD=./plugin.so", static_server, options=["-e", "farewell"])
    assert lines(path) == ["- farewell:unloaded"]


def test_events_and_counts_are_shown_as_they_happen(path):
    with serving() as server:
        with recording(server.pid, "--print", "server:tick") as command:
            for tick in range(3):
                server.ask("tick 1")
                assert bare(next_line(command.process.stdout)) == ticks(tick, tick + 1)
            server.ask("tick 2000")
        assert bare(command.shown) == ticks(3, 2003)
        for _ in range(2):
            with recording(server.pid, "-e", "server:tick", "--count") as command:
                server.ask("tick 7")
                while next_line(command.process.stdout).split()[:2] != ["7", "server:tick"]:
                    assert command.process.poll() is None
                server.ask("tick 2")
            assert command.shown.splitlines()[-1].split()[:2] == ["9", "server:tick"]
    assert not os.listdir()


def test_each_destination_has_its_own_selection(path):
    with serving() as server, recording(server.pid, "-e", "server:tick", "-o", path, "--print",
                                        "server:request", "--count", "heap:release") as command:
        server.ask("tick 1000")
        server.ask("heap")
        server.exit()
        command.wait()
    assert lines(path) == ticks(0, 1000) and check(path) == {"events": 1000}
    assert len(bare(command.shown)) == 2000 and "1  heap:release" in command.shown
    assert "final counts" not in command.said and "forked" not in command.said


def test_stacks_are_taken_where_they_are_asked_for(path):
    with serving() as server, recording(server.pid, "-e", "server", "--stacks", "server:tick",
                                        "-o", path):
        server.ask("stacks")
        server.ask("tick 1")
    assert re.search(r"request 0\n.* server:tick 0\n +#0 tick at \S*server.c:\d+\n",
                     printed(path)[0])


def test_a_stream_keeps_more_than_the_ring_holds(path):
    with serving() as server, recording(server.pid, "-e", "server:tick", "--stream", "--print",
                                        "--ring", "64K", "-o", path) as command:
        for _ in range(8):
            server.ask("tick 500")
            for _ in range(500):
                next_line(command.process.stdout)
    assert lines(path) == ticks(0, 4000) and check(path) == {"events": 4000}


def test_the_events_outlive_a_host_that_is_killed_at_once(path):
    with serving() as server, recording(server.pid, "-e", "server:[dt]*", "-o", path) as command:
        server.tell("crash 1000")
        command.wait()
    assert "has exited" in command.said and check(path, status=1) == {"events": 1001, "open": 1}


def test_a_host_that_closes_every_descriptor(path):
    with serving() as server, recording(server.pid, "-e", "server:tick", "-o", path):
        for order in ("tick 5", "close", "tick 5000"):
            server.ask(order)
    assert lines(path) == ticks(0, 5005)


def test_a_host_that_traces_on_its_own_keeps_its_selection(path):
    with serving() as server:
        server.ask("own 1")
        server.ask("tick 1000")
        with recording(server.pid, "-e", "server:tick,server:probe", "-o", path) as command:
            server.ask("tick 1000")
        assert "tracing on its own" in command.said
        assert lines(path) == ticks(1000, 2000) and check(path) == {"events": 1000}
        with recording(server.pid, "-e", "server:request", "-o", path):
            server.ask("tick 1")
        assert lines(path) == ["> server:request 2000", "< server:request"]
        assert server.ask("tick 1") and not server.ask("probe")
        server.exit()
    assert counts("own.trace") == {"server:request": 2002, "server:tick": 1000}


def test_a_host_that_has_suspended_its_tracing_is_named(path):
    environment = {"JITLAMP_TRACE_COUNT": "heap", "JITLAMP_TRACE_OPTIONS": "suspended"}
    with serving(env=environment) as server, recording(server.pid, "-o", path) as command:
        server.ask("tick 1")
    assert "has suspended its tracing" in command.said and not check(path)


def test_a_host_may_start_and_stop_during_the_run(path):
    with serving() as server:
        with recording(server.pid, "-e", "server:tick", "-o", path):
            for order in ("tick 2", "own 0", "tick 2", "own 1", "tick 2", "own 0", "tick 2"):
                server.ask(order)
        server.exit()
    assert lines(path) == ticks(0, 8) and counts("own.trace")["server:request"] == 2


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_the_sites_go_off_when_the_command_is_killed(path, kill):
    with serving() as server:
        before = code_of(server)
        with recording(server.pid, "-o", path, start_new_session=True) as command:
            assert server.ask("tick 10000") and server.ask("probe")
            await_truth(lambda: os.getsid(command.watchdog()) != command.process.pid)
            kill(command.process.pid, signal.SIGKILL)
            command.wait(-signal.SIGKILL)
        assert code_of(server) == before and not server.ask("probe")
        assert sum(os.stat(file).st_blocks * 512 for file in server.rings_files()) <= 8192
        with recording(server.pid, "-e", "server:tick", "-o", path) as command:
            server.ask("tick 2")
    assert "taking over" not in command.said and lines(path) == ticks(10_000, 10_002)


def test_the_next_run_takes_over_from_one_that_was_killed_with_its_watchdog(path):
    with serving() as server:
        with recording(server.pid, "--ring", "64K", "-o", path) as command:
            assert "another `jitlamp trace record`" in trace("record", "-p", server.pid, status=2)
            assert "server:tick" in trace("list", "-p", server.pid)
            os.kill(command.watchdog(), signal.SIGKILL)
            command.kill()
        assert server.ask("tick 100000") and server.ask("probe") and not server.ask("fork")
        assert sum(os.stat(file).st_size for file in server.rings_files()) <= 96 << 10
        with recording(server.pid, "-e", "server:tick", "-o", path) as command:
            assert "taking over from an earlier run" in command.said
            assert not server.ask("probe") and server.ask("tick 2")
        server.exit()
    assert lines(path) == ticks(100_000, 100_002)


@pytest.mark.parametrize("writes", range(1, 16, 2))
def test_a_command_may_be_killed_between_any_two_writes(path, writes):
    with serving() as server:
        before = code_of(server)
        run("strace", "-o", os.devnull, f"--inject=pwritev:signal=KILL:when={2 + writes}", JITLAMP,
            "trace", "record", "-p", server.pid, "-o", path, status=-signal.SIGKILL)
        assert code_of(server) == before
        server.ask("tick 5")
        with recording(server.pid, "-e", "server:tick", "-o", path):
            server.ask("tick 1")
        assert lines(path) == ticks(5, 6) and code_of(server) == before


def test_a_fork_outlasts_the_claim_of_a_command_that_was_killed(path):
    with serving() as server:
        run("strace", "-o", os.devnull, "--inject=pwritev:signal=KILL:when=2", JITLAMP, "trace",
            "list", "-p", server.pid, status=-signal.SIGKILL)
        assert not server.ask("fork")


def test_a_stopped_command_writes_nothing_where_a_plugin_was(path):
    """The command stops just before it patches the plug-in. The host grows tired of waiting for it,
    unloads the plug-in, and maps zeros in its place."""
    compile_to("plugin.so", "gcc -shared -fPIC", HERE / "plugin.c")
    script = """if True:
        import ctypes, _ctypes, mmap, os, sys
        libc, plugin = ctypes.CDLL(None), ctypes.CDLL("./plugin.so")
        libc.prctl(0x59616d61, ctypes.c_long(-1))  # PR_SET_PTRACER, for any process
        plugin.plugin_run(0)
        ends = [int(end, 16) for line in open("/proc/self/maps") if "plugin.so" in line
                for end in line.split()[0].split("-")]
        start, size = ctypes.c_void_p(min(ends)), max(ends) - min(ends)
        print(0, flush=True); input(); input()
        _ctypes.dlclose(plugin._handle)
        libc.mmap(start, size, 3, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | 0x10, -1, 0)  # MAP_FIXED
        print(0, flush=True); input()
        print(size - ctypes.string_at(start, size).count(0), flush=True); input()"""
    with serving(sys.executable, "-c", script) as server, started(
            JITLAMP, "trace", "record", "-p", server.pid, "--duration", 0, "-o", path,
            env={**os.environ, "LD_PRELOAD": str(MISHAPS), "STOPS_TO_PATCH": "1"}) as command:
        assert os.WIFSTOPPED(os.waitpid(command.pid, os.WUNTRACED)[1])
        server.ask("unload")
        command.send_signal(signal.SIGCONT)
        command.wait(PATIENCE)
        assert server.ask("count the bytes that were written") == 0


def test_a_stripped_host_in_a_container_that_has_no_other_file(path):
    compile_to("server", "gcc -O2 -s -static -D_GNU_SOURCE", HERE / "server.c")
    with serving("unshare", "--map-root-user", "--pid", "--kill-child", "--mount", "--root=.",
                 "/server") as server:
        inner = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().strip()
        with recording(inner, "-e", "server:tick", "-o", path):
            server.ask("tick 3")
    assert lines(path) == ticks(0, 3) and set(os.listdir()) == {"server", path.name}


def test_permission_is_that_of_ptrace(path, static_server):
    """Only root can be two users. Anybody else meets a host that is not dumpable."""
    is_root = os.geteuid() == 0
    with open(static_server, "rb") as program, serving(
            f"/proc/self/fd/{program.fileno()}", pass_fds=[program.fileno()],
            user=65534 if is_root else None) as server:
        with recording(server.pid, "-e", "server:tick", "-o", path):
            server.ask("tick 3")
        assert lines(path) == ticks(0, 3) and path.stat().st_uid == os.geteuid()
        server.ask("undumpable")
        weak = ["setpriv", "--bounding-set=-sys_ptrace"] if is_root else []
        for verb in ("record", "list"):
            assert "no permission to trace" in run(*weak, JITLAMP, "trace", verb, "-p", server.pid,
                                                   status=2)
        assert not server.ask("probe")


def test_a_seccomp_filter_is_refused_unless_the_user_insists(path):
    with serving() as server:
        server.ask(f"forbid {MEMFD_CREATE}")
        assert "seccomp filter" in refusal(server)
        assert server.ask("tick 1") and "server:tick" in trace("list", "-p", server.pid)
        server.exit()
    with serving() as server:
        server.ask("forbid 1000")
        with recording(server.pid, "--force", "-e", "server:tick", "-o", path):
            server.ask("tick 1")
    assert lines(path) == ticks(0, 1)


def test_refused_patching_leaves_every_site_off(path):
    with serving() as server:
        server.ask("code 1")
        assert "cannot patch the site" in refusal(server)
        assert not server.ask("probe") and not server.rings_files()


def test_a_host_that_cannot_make_its_rings_says_why(path):
    with serving() as server:
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (100, 100))
        with recording(server.pid, "-o", path) as command:
            server.ask("tick 5")
            command.wait(2)
        assert "could not begin to trace: File too large" in command.said and not path.exists()
        assert not server.ask("probe")
        server.exit()


def test_processes_that_cannot_be_traced(path, tmp_path_factory):
    other = tmp_path_factory.mktemp("other") / "server"
    run("gcc", "-x", "c", "-", "-o", other, input="""#include <stdio.h>
        __attribute__((used, section(".note.jitlamp"), aligned(4))) static const struct {
            int name_size, size, version; char name[8]; int data;
        } note = {8, 4, 99, "jitlamp"};
        int main(void) { puts("0"); fflush(stdout); while (getchar() != EOF) {} }""")
    with serving(other) as server:
        assert f"has another version of jitlamp in {other}" in refusal(server)
    with serving("sh", "-c", "echo 0; read a; read b") as server:
        assert "does not use libjitlamp" in refusal(server)
        assert "does not use libjitlamp" in trace("list", "-p", server.pid, status=2)
    with serving(env={"SERVER_WITHOUT_CALL": "1"}) as server:
        assert "has not called jitlamp_trace_start_from_env()" in refusal(server)
        server.exit()
        assert "there is no process" in trace("record", "-p", server.pid, status=2)


def test_a_file_that_cannot_be_written_leaves_the_sites_off(path):
    with serving() as server:
        assert 'cannot write "no/such"' in refusal(server, "-o", "no/such")
        assert "no site was selected" in trace("record", "-p", server.pid, "-e", "sever",
                                               "--duration", 0, status=2)


def await_truth(condition):
    for _ in range(PATIENCE * 50):
        if condition():
            return
        time.sleep(0.02)
    assert False, "it never came true"


@pytest.mark.parametrize("options", [["-e", "server:tick"], ["--count", "server:tick"]])
def test_the_host_ends_a_run_whose_command_is_stopped(path, options):
    with serving() as server, recording(server.pid, "--duration", 2, *options) as command:
        server.ask("tick 1")
        assert server.rings_files()
        command.process.send_signal(signal.SIGSTOP)
        await_truth(lambda: server.ask("tick 1") and not server.rings_files())
        command.process.send_signal(signal.SIGCONT)
        command.wait()
        assert "stopped recording by itself" in command.said and not server.ask("probe")


def test_a_stalled_pipe_does_not_keep_the_sites_on(path):
    with serving() as server:
        with recording(server.pid, "--print", "server:tick,server:probe") as command:
            server.ask("tick 20000")
            assert bare(next_line(command.process.stdout)) == ticks(0, 1)
            command.process.send_signal(signal.SIGINT)
            await_truth(lambda: not server.ask("probe"))
            command.wait()
    assert bare(command.shown)[:19_999] == ticks(1, 20_000)


def test_counts_that_went_with_the_host_are_said_to_be_missing(path):
    with serving() as server, recording(server.pid, "--count") as command:
        server.tell("crash 5")
        command.wait()
    assert "without giving its final counts" in command.said


def test_a_host_that_gives_no_stacks_is_named_once(path):
    with serving() as server, recording(server.pid, "--stacks", "server", "-o", path) as command:
        server.ask("tick 5")
    assert command.said.count("gives no stacks") == 1
    for order, status in ("tick 5", 0), ("crash 5", 128 + signal.SIGKILL):
        said = record(path, SERVER, options=["--stacks", "server"], input=order, status=status)
        assert said.count("gives no stacks") == 1 and "gives no stacks" in printed(path)[1]
    assert "no stacks" not in record(path, SERVER, options=["--stacks", "server"],
                                     input="stacks\ntick 5")


def test_a_closed_pipe_ends_the_run(path):
    with serving() as server:
        with recording(server.pid, "--print") as command:
            command.process.stdout.close()
            server.ask("tick 1")
            assert command.process.wait(60) == 0 and b"cannot" not in command.process.stderr.read()
        assert not server.ask("probe")


@pytest.mark.parametrize("arguments, message", [
    (["record", "-p", 1, "--", "true"], "a command to run, or -p"),
    (["record", "--duration", 1, "true"], "--duration needs -p"),
    (["record", "-p", 1, "--duration", "soon"], "--duration takes a number of seconds"),
    (["record", "-p", 1, "--rotate", "1M"], "--rotate cannot be used with -p"),
    (["record", "-p", 1, "-e", "x," * 1024 + "x"], "a selection may have 2047 bytes"),
    (["list", "-p", 1, "file"], "programs, or -p")])
def test_mistakes_in_the_options(path, arguments, message):
    assert message in trace(*arguments, status=2)


def test_patching_makes_the_other_threads_serialize(path):
    calls = run("strace", "-e", "membarrier", SERVER, input="own 1\n")
    assert re.search(r"\(MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, 0\) += 0", calls)
    assert "membarrier" not in run("strace", "-e", "membarrier", SERVER, input="tick 1\n")


def test_rounds_of_switching_under_busy_threads(path):
    assert switch_a_busy_server(path, 20) > 1000
