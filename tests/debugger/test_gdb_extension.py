"""`jitlamp gdb` as a guest in the user's gdb, and against damaged runtimes."""
import re

import pytest

from debugger.drive import HOSTS, MARK, OUR_GDB, STOCK_GDB, Output, slot, waiting_host
from support import ROOT, run

MANY = "add:0:3000"
STOCK_WAY = "jitlamp: .*stock way"
BOTH_HOSTS = pytest.mark.parametrize("host", ["host", "host_plain"])


def files(output):
    return int(re.search(r"JIT objects are loaded, in (\d+) file", output).group(1))


def script(tmp_path, text):
    (tmp_path / "script.gdb").write_text(text)
    return f"source {tmp_path}/script.gdb"


def test_a_stop_loads_everything_in_a_few_files():
    output = OUR_GDB.run("break gen.src:29993", "break f1", "break abort", "run", "jitlamp status",
                         "maint info jit", host="host_plain", does=f"{MANY} call:7,1,end")
    assert "3000 of 3000" in output and files(output) == 5
    assert "jit_code_entry" not in output  # gdb loaded nothing by itself


@BOTH_HOSTS
def test_with_no_breakpoint_the_host_never_stops(host):
    start, show = count_calls("stop")
    stops = [int(re.search(r"calls (\d+)", OUR_GDB.run(
        start, *first, "run", show, host=host, does=f"{MANY} call:1,crash")).group(1))
        for first in ([], ["break f1"])]
    # A stop at the hook has another at its return, where gdb's own breakpoint is deleted.
    assert stops[0] <= 2
    assert stops[1] == 2 if host == "host" else stops[1] >= 3000


def test_attach_keeps_gdb_from_loading_the_list():
    with waiting_host(f"{MANY} call:1,2999,inside,end", inside="wait",
                      host="host_plain") as process:
        output = OUR_GDB.run(f"attach {process.pid}", "jitlamp status", "maint info jit",
                             "print __jit_debug_descriptor.first_entry != 0", "info files",
                             host="host_plain")
    assert files(output) == 3 and "jit_code_entry address" not in output
    assert "$1 = 1" in output and ".jitlamp" not in output


def test_a_core_shows_its_real_list(tmp_path):
    OUR_GDB.run("run", f"gcore {tmp_path}/core", host="host_plain", does=f"{MANY} call:1,crash")
    output = OUR_GDB.run("print __jit_debug_descriptor.first_entry != 0", "maint info jit",
                         host="host_plain", core=tmp_path / "core")
    assert "$1 = 1" in output and "jit_code_entry address" not in output


def test_a_deep_stack_of_different_functions():
    chain = ",".join(map(str, range(300)))
    output = OUR_GDB.run("run", MARK, "bt", host="host_plain", does=f"{MANY} call:{chain},crash")
    assert output.parts[1].frames == [f"f{n}:{10 * n + 3}" for n in reversed(range(300))]


@pytest.mark.parametrize("what", ["f1234", "gen.src:12343", f"*{slot(1234, 2)}", "-all"])
def test_loading_on_request(what):
    output = OUR_GDB.run("run", MARK, f"jitlamp load {what}", "info line f1234", host="host_plain",
                         does=f"{MANY} call:1,crash")
    assert "Loaded 0 more JIT objects." in output and 'Line 12341 of "gen.src"' in output


@BOTH_HOSTS
def test_questions_about_code_in_no_frame_get_stock_gdbs_answers(host):
    questions = ["info line gen.src:403", "info functions ^f4", "info address f41",
                 "info scope f42", "complete break f4", "disassemble f43", "print f44",
                 "rbreak ^f4.$"]
    ours, stock = (debugger.run("run", MARK, *questions, host=host,
                                does="add:0:100 call:1,crash").parts[1]
                   for debugger in (OUR_GDB, STOCK_GDB))
    assert "break f49" in stock and "<f40+7>" in stock
    assert sorted(ours.splitlines()) == sorted(stock.splitlines())


def count_calls(*names):
    """Commands that count the extension's calls of these functions, and that print the count."""
    return ("python import sys; calls = []; sys.setprofile(lambda frame, event, _: "
            f"event == 'call' and frame.f_code.co_name in {names} and calls.append(1))",
            "python print('calls', len(calls))")


@BOTH_HOSTS
def test_loads_grow_only_with_the_breakpoints(host, tmp_path):
    """Each load or unload makes gdb set every breakpoint again."""
    start, show = count_calls("add_symbol_file", "remove_symbol_file")
    for count in 10, 60:
        breaks = "".join(f"break f{50 * n + 3}\ncommands\ncontinue\nend\n" for n in range(count))
        output = OUR_GDB.run(start, script(tmp_path, breaks), "run", show, host=host,
                             does=" ".join(f"add:{50 * n}:{50 * n + 50} call:{50 * n + 3},end"
                                           for n in range(count)))
        assert len(re.findall(r"Breakpoint \d+, ", output)) == count
        assert count <= int(re.search(r"calls (\d+)", output).group(1)) <= 5 * count


@BOTH_HOSTS
def test_many_pending_breakpoints_behave_as_in_stock_gdb(host, tmp_path):
    """Each load then replaces a file while the program runs, unless a command is in progress."""
    breaks = "".join(f"break f{3 * n}\nignore $bpnum {n % 2}\ncommands\nbt 1\ncontinue\nend\n"
                     f"break gen.src:{30 * n + 4}\nignore $bpnum 9\n" for n in range(9))
    calls = [f"add:{3 * n}:{3 * n + 3} call:{3 * n},end" for n in range(9)]
    does = " ".join([*calls[:3], "call:1,2,inside,end", *calls[4:], "call:3,24,crash"])
    start = script(tmp_path, breaks + "tbreak gen.src:23\nrun\n")
    ours, stock = (debugger.run(start, "next", "bt 1", "continue", MARK, "info breakpoints",
                                host=host, does=does, inside=calls[3])
                   for debugger in (OUR_GDB, STOCK_GDB))
    assert ours.frames == ["f0:2", "f6:62", "f2:24", "f12:122", "f18:182", "f24:242", "f3:32",
                           "f24:242"]
    assert ours.parts[1] == stock.parts[1]


def test_a_step_does_not_read_a_long_list_again():
    start, show = count_calls("_walk")
    output = OUR_GDB.run("break f10", "run", "delete", start, "next", "step", "bt 1", show,
                         host="host_plain", does=f"{MANY} call:10,20,end")
    assert output.frames == ["f20:202"] and "calls 0" in output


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


def test_displays_keep_their_order_in_a_second_run():
    output = OUR_GDB.run("break gen.src:11", "run", "display ratio", "display n", MARK, "run",
                         host="host_described", does="add call")
    assert re.findall(r"(?m)^\d+: (.*)", output.parts[1]) == ["ratio = 2.25", "n = 14"]


def test_a_breakpoint_on_the_comment_above_a_function_is_in_that_function(tmp_path):
    (tmp_path / "gen.src").write_text("code\n" * 48 + "// A comment.\n\n" + "code\n" * 20)

    def stop(debugger, line):
        return debugger.run("break checkpoint", "run", f"break gen.src:{line}", "continue", MARK,
                            "bt 1", host="host_plain", does="add:5 checkpoint call:5,end",
                            cwd=tmp_path).parts[1].frames

    assert stop(OUR_GDB, 49) == stop(STOCK_GDB, 49)  # gdb 18 moves neither
    assert stop(OUR_GDB, 48) == [] and stop(OUR_GDB, 51) == ["f5:52"]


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
                         "bt", MARK, "maint info jit", host=host,
                         does=f"{MANY} fork add:3000:4000 call:2999,3999,end")
    if mode == "child":
        assert output.parts[1].frames == ["f2999:29992"] and "jit_code_entry" not in output
    else:
        assert "returned 2" in output and "child ended with 0" in output


@BOTH_HOSTS
@pytest.mark.parametrize("command", ["next", "finish"])
def test_a_command_goes_on_in_the_child_of_a_fork_as_in_stock_gdb(host, command):
    ours, stock = (debugger.run("set follow-fork-mode child", "break f10", "break f199", "run",
                                "next", MARK, command, "bt 1", "continue", "bt 1", host=host,
                                does="add:0:100 call:5,10,inside,end call:199,end",
                                inside="fork add:100:200").parts[1].frames
                   for debugger in (OUR_GDB, STOCK_GDB))
    assert ours == stock and "f199:1992" in ours


@BOTH_HOSTS
def test_a_child_that_stays_attached_has_its_parents_breakpoints(host):
    output = OUR_GDB.run("set follow-fork-mode child", "set detach-on-fork off", "break f50", "run",
                         MARK, "bt 1", host=host, does="add:0:100 fork call:50,end")
    assert "Breakpoint 1.2, f50" in output and output.parts[1].frames == ["f50:502"]


@BOTH_HOSTS
@pytest.mark.parametrize("location", ['link_end if $_any_caller_is("f30", 3)',
                                      'f9 if $_caller_is("f30")', "f9 if (long)&f30 && $count++"])
def test_a_condition_sees_generated_code(host, location):
    output = OUR_GDB.run("set $count = 0", f"break {location}", "run", MARK, "bt", host=host,
                         does="put:30:30 add:0:30 call:20,9,end call:30,9,end")
    assert output.parts[1].frames[-1] == "f30:303"


@BOTH_HOSTS
def test_the_arguments_of_a_dprintf_see_generated_code(host):
    output = OUR_GDB.run('dprintf link_end,"at %p\\n", f40', "run", host=host,
                         does=f"{MANY} call:1,end")
    assert f"at {slot(40)}" in output and "done" in output


@BOTH_HOSTS
def test_a_stop_says_which_location_was_hit(host):
    output = OUR_GDB.run("break f5", "run", "print $_hit_locno", host=host,
                         does="add:0:100 put:200:5 add:100:120 call:200,end")
    assert "Breakpoint 1.2, f5" in output and "$1 = 2" in output and "not found" not in output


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


def test_finish_goes_on_when_a_neighbour_with_a_breakpoint_is_freed():
    output = OUR_GDB.run("break checkpoint", "run", "break f2999", "break f2998", "continue",
                         "finish", MARK, "bt 1", host="host_plain", inside="free:2998",
                         does=f"{MANY} checkpoint call:5,2999,inside,end")
    assert output.parts[1].frames == ["f5:54"]


@pytest.mark.parametrize("command, message", [
    ("maint info breakpoints", "lists its breakpoints in an unknown way"),
    ("delete $", "does not let its own breakpoints be deleted"),
    ("complete overlay", "has no `overlay manual`"),
    ("maint info sections", "lists sections in an unknown way"),
    ("overlay manual", "does not read an overlay from its file")])
def test_a_gdb_that_behaves_differently_is_left_to_itself(command, message, tmp_path):
    (tmp_path / "other.py").write_text(
        "import gdb\nreal = gdb.execute\ngdb.execute = lambda command, **options: "
        f"'' if command.startswith({command!r}) else real(command, **options)\n")
    with waiting_host("add:0:50 call:1,49,inside,end", inside="wait", host="host_plain") as process:
        start = STOCK_GDB.command(f"attach {process.pid}", MARK, "bt")
        output = Output(run(*start, "-ix", tmp_path / "other.py",
                            "-ix", ROOT / "debugger" / "jitlamp_gdb.py"))
    assert re.findall(r"jitlamp: gdb \S+ (.*), so gdb handles", output) == [message]
    assert output.parts[1].frames == ["f49:493", "f1:13"]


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


def test_sourcing_from_another_python_script(tmp_path):
    (tmp_path / "own.py").write_text(f"gdb.execute('source {ROOT}/debugger/jitlamp_gdb.py')\n")
    assert "jitlamp status" in STOCK_GDB.run(f"source {tmp_path}/own.py", "help jitlamp")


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
    assert re.search(r'=breakpoint-modified,.*func="f2999".*times="0"', output)
    stack = output.partition("^done,stack")[2]
    assert re.findall(r'func="(f\d+)"', stack) == ["f77", "f2999", "f1"]


def test_a_frame_that_returns_to_zero_as_a_new_threads_does():
    output = OUR_GDB.run("break *checkpoint", "run", "set var *(long *)$sp = 0", "stepi", "bt",
                         does="add:0:3 checkpoint")
    assert re.search(r"#1 +0x0+ in \?\?", output)
