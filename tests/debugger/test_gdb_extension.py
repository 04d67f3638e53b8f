"""`jitlamp gdb` as a guest in the user's gdb, and against damaged runtimes."""
import re

import pytest

from debugger.drive import HOSTS, MARK, OUR_GDB, STOCK_GDB, Output, slot, waiting_host
from support import ROOT, run

MANY = "add:0:3000"
STOCK_WAY = "jitlamp: .*stock way"
BOTH_HOSTS = pytest.mark.parametrize("host", ["host", "host_plain"])


def loaded(output):
    return int(re.search(r"(\d+) of \d+ JIT objects are loaded", output).group(1))


def script(tmp_path, text):
    (tmp_path / "script.gdb").write_text(text)
    return f"source {tmp_path}/script.gdb"


def test_only_what_a_stop_or_a_breakpoint_needs_is_loaded():
    output = OUR_GDB.run("break gen.src:29993", "break f1", "break abort", "run", "jitlamp status",
                         "maint info jit", host="host_plain", does=f"{MANY} call:7,1,end")
    assert loaded(output) == 3
    assert "jit_code_entry" not in output  # gdb loaded nothing by itself


@BOTH_HOSTS
def test_with_no_breakpoint_the_host_never_stops(host):
    count = "python print('hits', sum(b.hit_count for b in gdb.breakpoints()), len(calls))"
    spy = ("python import sys; calls = []; sys.setprofile(lambda frame, event, _: event == 'call' "
           "and frame.f_code.co_name == 'stop' and calls.append(1))")
    output = OUR_GDB.run(spy, "run", count, host=host, does=f"{MANY} call:1,crash")
    assert int(re.search(r"hits \d+ (\d+)", output).group(1)) <= 2
    wanting = OUR_GDB.run(spy, "break f1", "run", count, host=host, does=f"{MANY} call:1,crash")
    stops = int(re.search(r"hits \d+ (\d+)", wanting).group(1))
    assert stops == 1 if host == "host" else stops >= 3000


def test_attach_loads_only_what_the_stacks_need():
    with waiting_host(f"{MANY} call:1,2999,inside,end", inside="wait",
                      host="host_plain") as process:
        output = OUR_GDB.run(f"attach {process.pid}", "jitlamp status", "maint info jit",
                             "info mem", host="host_plain")
    assert "2 of 3000 JIT objects" in output and "jit_code_entry" not in output
    assert "There are no memory regions defined" in output


def test_a_deep_stack_of_different_functions():
    chain = ",".join(map(str, range(300)))
    output = OUR_GDB.run("run", MARK, "bt", host="host_plain", does=f"{MANY} call:{chain},crash")
    assert output.parts[1].frames == [f"f{n}:{10 * n + 3}" for n in reversed(range(300))]


@pytest.mark.parametrize("what", ["f1234", "gen.src:12343", f"*{slot(1234, 2)}"])
def test_loading_on_request(what):
    output = OUR_GDB.run("run", MARK, f"jitlamp load {what}", "info line f1234", host="host_plain",
                         does=f"{MANY} call:1,crash")
    assert "Loaded 1 more JIT object." in output and 'Line 12341 of "gen.src"' in output


@BOTH_HOSTS
def test_breakpoint_commands_run_after_the_stop_is_printed_and_see_every_frame(host, tmp_path):
    output = OUR_GDB.run(script(tmp_path, "break checkpoint\ncommands\nbt\ncontinue\nend\nrun\n"),
                         host=host, inside="checkpoint",
                         does=f"{MANY} call:2999,inside,end free:2999 call:1,inside,end")
    assert output.frames == ["f2999:29993", "f1:13"]
    assert output.index("Breakpoint 1, checkpoint") < output.index("#0 ") and "done" in output


@BOTH_HOSTS
def test_other_kinds_of_breakpoint(host):
    output = OUR_GDB.run("tbreak -function f2000", "break -source gen.src -line 29993 if $rdi",
                         "run", MARK, "bt 1", 'dprintf f3500,"printed\\n"', "continue", MARK,
                         "bt 1", "continue", host=host,
                         does=f"{MANY} call:2000,2999,end add:3000:3501 call:3500,end")
    assert [part.frames for part in output.parts[1:]] == [["f2000:20002"], ["f2999:29993"]]
    assert "printed" in output.parts[2]


@pytest.mark.parametrize("when", ["before", "after"])
def test_the_users_own_hook_stop_still_runs(when, tmp_path):
    hook = script(tmp_path, "set confirm off\ndefine hook-stop\nif 1\necho mine\\n\nend\nend\n")
    start = [hook, "run"] if when == "before" else ["run", hook]
    output = OUR_GDB.run("break checkpoint", *start, MARK, "continue", "bt", host="host_plain",
                         does=f"checkpoint {MANY} call:2999,crash")
    assert "mine" in output.parts[1] and output.parts[1].frames == ["f2999:29993"]


def test_displays_and_the_selected_frame_survive():
    output = OUR_GDB.run("break checkpoint", "run", "display/x $sp", "continue", MARK, "up 4",
                         "break f2000", MARK, "frame", "info display", host="host_plain",
                         does=f"{MANY} call:1,inside,end free:1 call:2,inside,end",
                         inside="checkpoint")
    assert output.parts[2].lstrip().startswith("#4 ") and re.search(r"y +/x \$sp", output.parts[2])


@BOTH_HOSTS
def test_finish_stops_early_rather_than_crash_gdb(host):
    output = OUR_GDB.run("break f2999", "run", "finish", MARK, "continue", host=host,
                         does=f"{MANY} call:5,2999,inside,end", inside="free:2999",
                         allow="jitlamp: stopping before `finish`.*")
    assert "stopping before `finish` is done" in output and "returned 2" in output.parts[1]


@BOTH_HOSTS
@pytest.mark.parametrize("mode", ["parent", "child"])
def test_fork(host, mode):
    output = OUR_GDB.run(f"set follow-fork-mode {mode}", "break f2999", "break f3999", "run", MARK,
                         "bt", host=host, does=f"{MANY} fork add:3000:4000 call:2999,3999,end")
    if mode == "child":
        assert output.parts[1].frames == ["f2999:29992"]
    else:
        assert "returned 2" in output and "child ended with 0" in output


@BOTH_HOSTS
def test_exec(host):
    output = OUR_GDB.run("break f50", "run", "continue", MARK, "bt", MARK, "continue", host=host,
                         does="add:0:100 call:50,end exec",
                         inside="put:50:7 put:60:50 call:50,end call:50,60,end",
                         allow="Unable to read JIT descriptor")  # as stock gdb says after an exec
    assert output.parts[1].frames == ["f50:502", "f7:73"] and "done" in output.parts[2]


@pytest.mark.parametrize("kind", range(1, 7))
@pytest.mark.parametrize("count", [10, 100])
def test_a_damaged_object_costs_that_object_alone(kind, count):
    output = OUR_GDB.run("break f5", "break f6", "break gen.src:63", "run", "delete", "continue",
                         MARK, "bt", host="host_plain",
                         allow=r"jitlamp: skipping.*|(?i:dwarf) Error",
                         does=f"add:0:5 damage:{kind} add:5:{count} call:4,6,7,crash")
    assert "Breakpoint 2, f6" in output
    assert output.parts[1].frames == ["f7:73", "f6:63", "f4:43"]
    assert kind == 5 or output.count("jitlamp: skipping the JIT object") == 1


def test_a_list_that_loops():
    output = OUR_GDB.run("run", MARK, "bt", host="host_plain", allow="jitlamp: .* does not end",
                         does="add:0:100 loop_list call:1,99,crash")
    assert "does not end" in output and output.parts[1].frames == ["f99:993", "f1:13"]


def test_a_remote_target_is_left_to_gdb():
    server = f"target remote | gdbserver - {HOSTS}/host_plain add:0:20"
    output = OUR_GDB.run(server, "break f19", "break exit",
                         "continue", "info line f19", host="host_plain", allow=STOCK_WAY)
    assert len(re.findall(STOCK_WAY, output)) == 1 and "remote" in output
    assert 'Line 191 of "gen.src"' in output


def test_non_stop_mode_is_left_to_gdb():
    output = OUR_GDB.run("set non-stop on", "run", MARK, "bt", does="add:0:20 call:19,crash",
                         allow=STOCK_WAY)
    assert len(re.findall(STOCK_WAY, output)) == 1 and output.parts[1].frames == ["f19:193"]


def test_a_program_with_no_jit_hears_nothing():
    command = ["-nx", "-batch", "-ex", "run", "-ex", "show user", "/bin/true"]
    ours, stock = (re.sub(r"\d+", "N", run(*start, *command))
                   for start in (OUR_GDB.command()[:2], ["gdb"]))
    assert ours == stock


@pytest.mark.parametrize("debugger", [STOCK_GDB, OUR_GDB], ids=str)
def test_sourcing_from_a_gdbinit(debugger, tmp_path):
    (tmp_path / ".gdbinit").write_text(f"source {ROOT}/debugger/jitlamp_gdb.py\n")
    command = [part for part in debugger.command("run", MARK, "bt") if part != "-nx"]
    output = Output(run(*command, "--args", HOSTS / "host", f"{MANY} call:2999,crash",
                        env={"HOME": str(tmp_path), "XDG_CONFIG_HOME": ""}))
    assert output.parts[1].frames == ["f2999:29993"] and "jitlamp:" not in output


@BOTH_HOSTS
def test_a_recording_survives_stops_in_its_replay(host):
    output = OUR_GDB.run("break f10", "run", "record", "step", "step", "reverse-step", MARK, "bt",
                         "break f5000", "continue", MARK, "bt", "record stop", "continue", MARK,
                         "bt 1", host=host, does=f"{MANY} call:10,2000,end add:5000 call:5000,end")
    assert "log unusable" not in output
    assert [part.frames for part in output.parts[1:]] == [
        ["f10:103"], ["f2000:20002", "f10:103"], ["f5000:50002"]]


def test_the_machine_interface():
    commands = "-break-insert -f f2999\n-exec-run\n-exec-next\n-exec-step\n-stack-list-frames\n"
    output = run(*OUR_GDB.command()[:2], "-nx", "-i=mi", "--args", HOSTS / "host_plain",
                 f"{MANY} call:1,2999,77,end", input=commands + "-gdb-exit\n")
    assert re.findall(r'\*stopped,reason="([\w-]+)".*?func="(\w+)"', output) == [
        ("breakpoint-hit", "f2999"), ("end-stepping-range", "f2999"), ("end-stepping-range", "f77")]
    stack = output.partition("^done,stack")[2]
    assert re.findall(r'func="(f\d+)"', stack) == ["f77", "f2999", "f1"]


def test_a_frame_that_returns_to_zero_as_a_new_threads_does():
    output = OUR_GDB.run("break *checkpoint", "run", "set var *(long *)$sp = 0", "stepi", "bt",
                         does="add:0:3 checkpoint")
    assert re.search(r"#1 +0x0+ in \?\?", output)
