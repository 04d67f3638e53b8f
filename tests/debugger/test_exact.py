"""What `jitlamp gdb` and `jitlamp lldb` promise, with far more functions than are announced singly,
and with no flush."""
import re

import pytest

from debugger.drive import MARK, OUR_GDB, OUR_LLDB, host_line, slot, waiting_host

MANY = "add:0:3000"


@pytest.fixture(params=[(OUR_GDB, "host"), (OUR_GDB, "host_plain"), (OUR_LLDB, "host")],
                ids=lambda pair: f"{pair[0]}-{pair[1]}")
def subject(request):
    return request.param


@pytest.fixture
def debug(subject):
    return lambda *commands, **options: subject[0].run(*commands, host=subject[1], **options)


TOP = ("bt 1", "bt 1")


def tops(output):
    """The newest frame in each part but the first."""
    return [part.frames[-1] if part.frames else None for part in output.parts[1:]]


def each_then_top(*commands):
    return [part for command in commands for part in (command, MARK, TOP, MARK)]


def tops_after(output):
    return tops(output)[::2]


def test_a_crash_names_every_frame(debug):
    output = debug("run", MARK, "bt", does=f"{MANY} call:0,1500,2999,crash")
    assert output.parts[1].frames == ["f2999:29993", "f1500:15003", "f0:3"]
    assert re.search(r"\bmain\b", output.parts[1])


def test_the_stop_itself_is_printed_with_its_name(debug):
    # The first statement reads the chain, and there is none after the last link.
    output = debug("break checkpoint", "run", ("set var $pc = " + slot(2999, 4),
                                               "register write pc " + slot(2999, 4)),
                   ("set var $rdi = 0", "register write rdi 0"), MARK, "continue",
                   does=f"{MANY} checkpoint")
    assert re.search(r"f2999 (\(\) )?at gen.src:29992", output.parts[1]), output


@pytest.mark.parametrize("location, top", [("f2990", "f2990:29902"),
                                           ("gen.src:29904", "f2990:29904")])
def test_a_pending_breakpoint_stops_at_the_first_execution(debug, location, top):
    output = debug(f"break {location}", "run", MARK, "bt", MARK, "continue",
                   does="add:0:2991 call:7,2990,end add:2991:3000")
    assert output.parts[1].frames == [top, "f7:73"]
    assert "returned" not in output.parts[0]
    assert "returned 2" in output.parts[2]


@pytest.mark.parametrize("location", ["f{}", "gen.src:{}2"])
def test_breakpoints_set_mid_run_in_old_and_in_future_code(debug, location):
    output = debug("break checkpoint", "run", "break " + location.format(1234),
                   "break " + location.format(5000), *each_then_top("continue", "continue"),
                   does=f"{MANY} checkpoint call:1234,end add:3000:5001 call:5000,end")
    assert tops_after(output) == ["f1234:12342", "f5000:50002"]


def test_a_line_breakpoint_does_not_stray_into_a_later_function(debug):
    output = debug("break gen.src:13", "break checkpoint", "run", *each_then_top("continue"),
                   does="add:2:3000 call:2,inside,end call:2,end add:1 call:2,1,end",
                   inside="checkpoint")
    assert tops_after(output) == ["f1:13"]


def test_step_next_and_finish(debug):
    output = debug("break f10", "run",
                   *each_then_top("next", "step", "next", "step", "finish", "next", "next"),
                   does=f"{MANY} call:5,10,2000,2500,end")
    assert tops_after(output) == ["f10:103", "f2000:20002", "f2000:20003", "f2500:25002",
                                  "f2000:20004", "f2000:20005", "f10:104"]


def test_stepping_leaves_other_threads_alone(debug):
    output = debug("break f10", "run", "delete", *each_then_top(*["step"] * 6), "continue",
                   does=f"{MANY} thread:1,park spin spin call:10,2000,2500,2600,end")
    assert "SIGTRAP" not in output and "done" in output
    assert tops_after(output) == ["f10:103", "f2000:20002", "f2000:20003", "f2500:25002",
                                  "f2500:25003", "f2600:26002"]


def test_step_from_the_host_into_generated_code(debug):
    output = debug(f"break host.c:{host_line('CALL')}", "run", *each_then_top("step"),
                   does=f"{MANY} call:2222,end")
    assert tops_after(output) == ["f2222:22222"]


def test_step_into_code_that_the_same_line_compiles(debug):
    output = debug(f"break host.c:{host_line('FRESH')}", "run", "delete", *each_then_top("step"),
                   does=f"{MANY} fresh:3000:4000")
    assert tops_after(output) == ["f3999:39992"]


@pytest.mark.parametrize("command, top", [("next", "f2999:29994"), ("finish", "f5:54")])
def test_compiling_and_freeing_under_a_command_in_progress(debug, command, top):
    output = debug("break gen.src:29993", "break f7000", "run", *each_then_top(command),
                   does=f"{MANY} call:5,2999,inside,end",
                   inside="free:2900:2990 put:2950:9000 add:3000:7001")
    assert tops_after(output) == [top]


def test_a_backtrace_is_right_at_every_instruction(debug):
    look = ["stepi", MARK, "bt", MARK]
    output = debug("break gen.src:103", "run", "delete", "stepi", *look * 5, "nexti", *look * 2,
                   does=f"{MANY} call:5,10,20,end")
    assert [part.frames for part in output.parts[1::2]] == [
        [f"f20:{line}", "f10:103", "f5:53"] for line in (201, 201, 202, 203, 203, 205, 205)]


def test_threads(debug):
    output = debug("run", MARK, "thread apply all bt",
                   does=f"{MANY} thread:1,1001,park thread:2,2002,park call:3,2999,crash")
    assert sorted(output.parts[1].frames) == sorted(
        ["f1:13", "f1001:10013", "f2:23", "f2002:20023", "f3:33", "f2999:29993"])


def test_a_breakpoint_while_other_threads_compile_and_free(debug):
    output = debug("break f2999", "run", MARK, "bt", MARK, "continue",
                   does=f"churn:10000 churn:20000 {MANY} call:1,2999,end")
    assert output.parts[1].frames == ["f2999:29992", "f1:13"]
    assert "returned 2" in output.parts[2]


def test_freed_code_is_never_named_and_a_reused_address_shows_its_new_function(debug):
    where = [f"where {slot(100, 4)}", f"where {slot(2000, 4)}"]
    output = debug("break checkpoint", "run", MARK, *where, "continue", MARK, *where, "continue",
                   MARK, "bt", does=f"{MANY} call:100,2000,inside,end free:100 free:2000 "
                                    "checkpoint put:2000:7777 call:2000,crash", inside="checkpoint")
    assert "f100" in output.parts[1] and "f2000" in output.parts[1]
    assert not re.search(r"f100|f2000|gen\.src:(1002|20002)", output.parts[2])
    assert output.parts[3].frames == ["f7777:77773"]


def test_a_breakpoint_leaves_freed_code_and_finds_the_function_compiled_again(debug):
    output = debug("break f50", *each_then_top("run", "continue"), "continue",
                   does=f"{MANY} call:50,end free:50 put:50:8000 call:50,50,end put:4000:50 "
                        "call:50,4000,end")
    assert tops_after(output) == ["f50:502", "f50:502"]
    assert "returned 2" in output.parts[2]
    assert "done" in output.parts[4]


def test_a_second_run(debug):
    output = debug("break f2999", "run", "continue", "run", MARK, "bt", MARK, "run", MARK, "bt",
                   does=f"{MANY} call:1,2999,end")
    assert output.parts[1].frames == output.parts[3].frames == ["f2999:29992", "f1:13"]


def test_attach_then_continue(subject):
    debugger, host = subject
    with waiting_host(f"{MANY} free:7 call:1,2999,inside,end add:3000:6000 put:7:9000 "
                      "call:7,5999,end", inside="wait", host=host) as process:
        output = debugger.run(f"attach {process.pid}", MARK, "bt", f"where {slot(7)}",
                              "break f5999", process.go, "continue", MARK, "bt", MARK, "detach",
                              host=host)
        assert process.stdout.read().split("\n") == ["returned 2", "returned 2", "done", ""]
    assert output.parts[1].frames[:2] == ["f2999:29993", "f1:13"]
    assert not re.search(r"\bf7\b", output.parts[1])
    assert output.parts[2].frames == ["f5999:59992", "f9000:90003"]


def test_a_core(subject, tmp_path):
    debugger, host = subject
    core = tmp_path / "core"
    OUR_GDB.run("run", f"gcore {core}", host=host,
                does=f"{MANY} free:7 thread:2,2002,park call:1,2999,crash")
    output = debugger.run(MARK, "thread apply all bt", f"where {slot(7)}", host=host, core=core)
    assert sorted(output.parts[1].frames) == ["f1:13", "f2002:20023", "f2999:29993", "f2:23"]
    assert not re.search(r"\bf7\b", output)


def test_a_name_is_only_ever_data(debug, tmp_path):
    names = [b'a"b\'c\nshell touch ran\n', b"`touch ran`$(touch ran)", b"\xff\xfe%s\\", b"end\npy"]
    defines = " ".join(f"name:{3000 + index}:{name.hex()}" for index, name in enumerate(names))
    output = debug("break gen.src:30033", "run", MARK, "bt", "step", "finish", "continue",
                   does=f"{MANY} {defines} call:3000,3001,3002,3003,5,end", cwd=tmp_path)
    for line in 30003, 30013, 30023, 30033:
        assert f"gen.src:{line}" in output.parts[1]
    assert "`touch ran`$(touch ran)" in output and "returned 5" in output
    assert not list(tmp_path.iterdir())


def test_a_breakpoint_that_is_set_on_attaching_outlasts_the_next_add(subject):
    with waiting_host("add:0:100 wait add:800 call:51,end", host=subject[1]) as process:
        output = subject[0].run(f"attach {process.pid}", process.go, "break f51", "continue", MARK,
                                "bt", host=subject[1])
    assert output.parts[1].frames == ["f51:512"]


@pytest.mark.parametrize("debugger, count", [(OUR_GDB, 70), (OUR_LLDB, 70), (OUR_GDB, 1030)],
                         ids=str)
def test_more_breakpoints_than_either_table_of_patterns_holds(debugger, count):
    output = debugger.run(*(f"break f{9069 - number}" for number in range(count)), "run", MARK,
                          "bt", does="add:0:100 add:9069 call:1,9069,end")
    assert output.parts[1].frames == ["f9069:90692", "f1:13"]


def test_no_file_is_left_behind(debug, tmp_path):
    directory = tmp_path / "a \"quoted\" 'place'"
    directory.mkdir()
    output = debug("run", MARK, "bt", does=f"{MANY} call:2999,crash",
                   env={"TMPDIR": str(directory)})
    assert output.parts[1].frames == ["f2999:29993"] and not list(directory.iterdir())
