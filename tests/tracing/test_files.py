"""What operators, supervisors and forking servers do to a trace's files."""
import fcntl
import json
import os
import resource
import shutil
import signal
import time

import pytest

from support import JITLAMP, run
from tracing.drive import HERE, check, lines, printed, record
from tracing.scripted import SCRIPTED_HOST, hosting, names_in, run_steps, ticks_in

BLOCK_BYTES = 8192
ENDS = pytest.mark.parametrize("end", ["exit", "kill"])


def logrotate(path, *directives):
    settings = path.parent.parent / "logrotate.conf"
    settings.write_text("\n".join([f"{path.parent}/* {{", "rotate 2", *directives, "}"]))
    settings.chmod(0o600)
    run("/usr/sbin/logrotate", "--force", "--state", settings.with_name("state"), settings)


MISHAPS = {
    "emptied": lambda path: os.truncate(path, 0),
    "cut": lambda path: os.truncate(path, 100),
    "deleted": lambda path: path.unlink(),
    "copytruncate": lambda path: logrotate(path, "copytruncate"),
    "create": lambda path: logrotate(path, "create"),
}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "logs").mkdir(0o755)
    return tmp_path / "logs/t"


@ENDS
@pytest.mark.parametrize("mishap", MISHAPS)
def test_the_rings_lose_nothing_to_what_befalls_the_trace(path, mishap, end):
    with hosting(path.parent, file="t") as host:
        host.do("tick 1000")
        MISHAPS[mishap](path)
        assert ticks_in(path) == list(range(1000))
        host.do("tick 9000")
        host.end(end)
    assert ticks_in(path) == list(range(10_000))
    assert (".t.rings" in names_in(path.parent)) == (end == "kill")
    if (mishap, end) != ("cut", "kill"):
        assert check(*path.parent.glob("t*") if path.exists() else [path]) == {"events": 10_000}


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_stream_goes_on_in_its_path_and_counts_what_is_gone(path, mishap):
    with hosting(path.parent, stream="t") as host:
        host.do("tick 1000")
        MISHAPS[mishap](path)
        host.do("tick 9000")
        host.end()
    kept = ticks_in(path)
    assert kept == list(range(kept[0], 10_000)) and (kept[0] <= 1000 or mishap == "create")
    assert check(path) == {"events": len(kept), "overwritten": kept[0]}


def test_a_stream_that_is_cut_after_a_block_goes_on_from_there(path):
    with hosting(path.parent, stream="t") as host:
        host.do("tick 2000")
        os.truncate(path, 3 * BLOCK_BYTES + 5)
        host.do("tick 2000")
        host.end()
    assert check(path, status=1) == {"events": 4000 - 4 * 336, "missing": 4 * 336}


def test_a_stopped_writer_that_has_the_lock_costs_only_events_and_each_is_counted(path):
    with hosting(path.parent, stream="t") as host:
        with path.open("r+b") as file:
            fcntl.lockf(file, fcntl.LOCK_EX, 1)
            host.do("tick 100000")
        host.end()
    report = check(path, status=1)
    assert report["lost"] + report["events"] == 100_000 and ticks_in(path)[-1] == 99_999


def test_busy_threads_outlive_truncation_at_any_moment(path):
    with hosting(path.parent, file="t", stream="s", options="ring=64K") as host:
        host.do("spin", "spin")
        for _ in range(300):
            os.truncate(path, 0)
            os.truncate(path.with_name("s"), 0)
            host.do("tick 1")
        host.end()
    assert ticks_in(path) == list(range(300)) and set(check(path)) == {"events", "overwritten"}


@ENDS
def test_a_trace_that_is_renamed_keeps_its_events_through_a_restart(path, end):
    with hosting(path.parent, file="t") as host:
        host.do("tick 5")
        saved = path.rename(path.with_name("saved"))
        host.do("tick 5")
        host.end(end)
    assert check(saved) == {"events": 10}
    run_steps(path.parent, "tick 1", file="t")
    assert names_in(path.parent) == ["saved", "t"]
    assert (check(saved), check(path)) == ({"events": 10}, {"events": 1})


def test_a_copy_is_whole_after_an_exit_and_says_so_if_it_was_made_before(path, tmp_path):
    with hosting(path.parent, file="t") as host:
        host.do("tick 5")
        early = shutil.copy(path, tmp_path / "early")
        assert check(early) == {"events": 5}
        both = shutil.copytree(path.parent, tmp_path / "both")
        host.end()
    late = path.rename(tmp_path / "late")
    assert not names_in(path.parent)
    assert check(late) == check(both / "t") == {"events": 5}
    assert "lacks the events in its companion" in printed(early)[1]
    assert check(early, status=1) == {"warnings": 1}


def test_record_leaves_one_whole_file_after_a_kill(path):
    with hosting(path.parent, command=[JITLAMP, "trace", "record", "-o", "t", "--",
                                       SCRIPTED_HOST]) as host:
        host.do("tick 5")
        os.kill(host.pid, signal.SIGKILL)
        host.process.communicate(timeout=120)
    assert names_in(path.parent) == ["t"] and check(path) == {"events": 5}


@ENDS
def test_a_daemon_keeps_its_rings_when_its_parent_exits(path, end):
    with hosting(path.parent, file="t") as host:
        host.do("tick 1", "detach", "tick 1", "close")
        assert host.process.wait(120) == 0
        host.do("tick 1", "fork 200 _exit", "tick 2000")
        host.end(end)
    assert ticks_in(path)[-2002:] == list(range(1, 2003))
    assert sum(check(path).values()) == 2003 + 4 * 200
    assert names_in(path.parent) == [".t.rings", "t"][end == "exit":]


def test_a_companion_that_cannot_be_made_is_named(path):
    path.with_name(".t.rings").write_text("words")
    assert '.t.rings" is not a trace' in run(
        SCRIPTED_HOST, env={"JITLAMP_TRACE": "*", "JITLAMP_TRACE_FILE": str(path)}, status=3)
    assert path.with_name(".t.rings").read_text() == "words"


def test_a_disk_too_full_for_the_merge_leaves_both_files(path):
    script = ('mount -t tmpfs -o size=1M none . && cd "$PWD" && echo tick 100000 | "$0" >/dev/null '
              '&& ls -A && "$1" trace check --json t')
    output = run("unshare", "--map-root-user", "--mount", "sh", "-c", script, SCRIPTED_HOST,
                 JITLAMP, cwd=path.parent, env={"JITLAMP_TRACE": "*", "JITLAMP_TRACE_FILE": "t"})
    companion, trace, report = output.splitlines()
    counts = json.loads(report)
    assert {companion, trace} == {".t.rings", "t"} and counts["events"] > 20_000
    assert counts["events"] + counts["overwritten"] == 100_000


def tick_while_every_write_fails(host, count):
    """Even one in place, as on a full disk that copies on write."""
    limits = resource.prlimit(host.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    host.do(f"tick {count}")
    resource.prlimit(host.pid, resource.RLIMIT_FSIZE, limits)


def test_losses_are_counted_when_the_count_cannot_be_written_either(path):
    with hosting(path.parent, stream="t") as host:
        host.do("tick 1000")
        tick_while_every_write_fails(host, 5000)
        host.do("tick 1000")
        host.end()
    report = check(path, status=1)
    assert report["events"] + report["lost"] == 7000 and report["lost"] == report["missing"]


def test_a_stream_that_could_not_be_written_at_first_still_shows_a_kill(path):
    with hosting(path.parent, stream="t") as host:
        tick_while_every_write_fails(host, 1)
        host.do("tick 1000")
        host.end("kill")
    assert "lacks the newest events" in printed(path)[1]


def test_programs_that_start_and_end_together_lose_nothing(path):
    script = ('for run in $(seq 20); do for last in quit stop; do '
              'printf "tick 400\\n$last\\n" | "$0" >/dev/null & done; done; wait')
    record(path, "sh", "-c", script, SCRIPTED_HOST)
    assert names_in(path.parent) == ["t"] and check(path) == {"events": 40 * 400}


def bytes_in(directory):
    return sum(each.stat().st_size for each in directory.iterdir())


@pytest.mark.parametrize("how", ["exit", "_exit", "exec", "kill"])
def test_a_forking_server_has_a_bounded_file_and_counts_what_it_overwrites(path, how):
    with hosting(path.parent, file="t") as host:
        host.do("tick 1", f"fork 600 {how}")
        assert bytes_in(path.parent) <= (2 + 128 * 4) * BLOCK_BYTES
        live = check(path)
        host.end()
    assert check(path) == live and live["events"] + live["overwritten"] == 1 + 4 * 600
    assert live["events"] > 4 * 60 and ticks_in(path) == [0] and names_in(path.parent) == ["t"]
    assert "> host:request 599" in lines(path)


def test_children_of_all_sizes_reuse_each_others_room(path):
    run_steps(path.parent, "fork 300 busy", file="t", options="ring=64K")
    assert path.stat().st_size <= 128 * 9 * BLOCK_BYTES
    assert sum(check(path).values()) == sum(4 + 2000 * (count % 7) for count in range(300))


@pytest.mark.parametrize("first", ["tick 0", "detach"])
def test_under_the_default_name_only_the_first_children_have_files(path, first):
    run_steps(path.parent, first, "fork 300 exit")
    files = list(path.parent.iterdir())
    assert len(files) <= 33 and bytes_in(path.parent) <= (33 + 128) * 3 * BLOCK_BYTES
    assert sum(check(*files).values()) == 4 * 300


def test_a_child_that_cannot_make_its_own_file_stays_in_its_parents(path):
    with hosting(path.parent, file="%p") as host:
        moved = path.parent.rename(path.parent.with_name("moved"))
        host.do("fork 3 _exit")
        host.end()
    assert check(moved / str(host.pid)) == {"events": 4 * 3}


def test_threads_that_come_and_go_count_what_they_overwrite(path):
    run_steps(path.parent, "churn 2000", file="t", options="ring=64K")
    assert check(path) == {"events": 4 * 8, "overwritten": 4 * 1992}


def test_a_thread_with_two_spans_takes_two_blocks(path):
    with hosting(path.parent, file="t") as host:
        host.do("crowd 1000")
        assert bytes_in(path.parent) <= (20 + 2 * 1000) * BLOCK_BYTES
        host.end()
    assert check(path) == {"events": 4000}


@ENDS
def test_exec_goes_on_in_the_same_trace(path, end):
    pid = run_steps(path.parent, *9 * ["tick 100", "exec"], "tick 1", end=end)
    trace, = path.parent.glob("jitlamp-*")
    assert trace.name == f"jitlamp-{pid}.trace" and check(trace) == {"events": 901}


def test_exec_moves_a_stream_aside(path):
    run_steps(path.parent, "tick 1000", "exec", "tick 1", stream="t")
    assert (ticks_in(path.with_name("t.1")), ticks_in(path)) == (list(range(672)), [0])


@ENDS
def test_a_restart_keeps_the_last_three_traces(path, end):
    for count in range(1, 8):
        run_steps(path.parent, f"tick {count}", file="t", end=end)
    assert names_in(path.parent) == [".t.rings", "t", "t.1", "t.2", "t.3"][end == "exit":]
    assert [check(each)["events"] for each in sorted(path.parent.glob("t*"))] == [7, 6, 5, 4]


def test_a_restart_in_a_container_is_no_exec_though_it_has_the_same_id(path):
    for count in (1, 2):
        time.sleep(0.02)  # the kernel keeps a start to a hundredth of a second
        run("unshare", "--map-root-user", "--pid", "--fork", SCRIPTED_HOST, cwd=path.parent,
            env={"JITLAMP_TRACE": "*"}, input=f"tick {count}\nexec\ntick 1\nquit\n")
    assert [ticks_in(path.with_name(f"jitlamp-1.trace{end}")) for end in (".1", "")] == [
        [0, 0], [0, 1, 0]]


@pytest.mark.parametrize("options", ["", "append"])
def test_a_restart_spares_other_files_and_keeps_a_trace_of_version_1(path, options):
    shutil.copy(HERE / "version-1.trace", path)
    path.with_name("t.1").write_text("words")
    run_steps(path.parent, "tick 1", file="t", options=options)
    assert path.with_name("t.1").read_text() == "words" and ticks_in(path) == [0]
    assert path.with_name("t.2").read_bytes() == (HERE / "version-1.trace").read_bytes()


def test_record_and_snaps_keep_the_earlier_run_too(path):
    for count in (1, 2):
        record(path, SCRIPTED_HOST, input=f"tick {count}\nsnap 0 s\nsnap 0 s\n", cwd=path.parent)
    assert {each.name: len(ticks_in(each)) for each in path.parent.iterdir()} == {
        "t": 2, "t.1": 1, "s": 2, "s.1": 1}


def test_a_crash_loop_under_the_default_name_keeps_the_newest_and_one_companion(path):
    finished = run_steps(path.parent, "tick 1")
    crashed = [run_steps(path.parent, "tick 5000", end="kill", options="ring=64K")
               for _ in range(25)]
    assert bytes_in(path.parent) <= 20 * 65536
    assert [each.name for each in path.parent.glob(".*")] == [f".jitlamp-{crashed[-1]}.trace.rings"]
    for pid in crashed[-4:]:
        assert ticks_in(path.with_name(f"jitlamp-{pid}.trace"))[-1] == 4999
    assert ticks_in(path.with_name(f"jitlamp-{finished}.trace")) == [0]


def test_companions_of_traces_that_are_gone_do_not_pile_up(path, tmp_path):
    for _ in range(6):
        pid = run_steps(path.parent, "tick 1", end="kill", file="%p")
        path.with_name(str(pid)).rename(tmp_path / "moved")
    run_steps(path.parent, "tick 2", file="%p")
    assert len(list(path.parent.glob(".*"))) == 2 and ticks_in(tmp_path / "moved") == [0]


def shut_out(host, path, how):
    """Afterwards the host can neither open nor rename the trace."""
    if how == "chroot":
        return host.do(f"chroot 0 {path.parent}")
    path.parent.chmod(0o500)
    path.chmod(0o400)
    host.do("drop")


@ENDS
@pytest.mark.parametrize("how", ["chroot", "drop"])
@pytest.mark.parametrize("steps", [["close"], ["detach", "close"], ["tick 1", "detach", "close"]])
@pytest.mark.parametrize("output", ["file", "stream"])
def test_a_daemon_that_cannot_open_its_trace_again_counts_its_losses(path, output, steps, how, end):
    with hosting(path.parent, **{output: "t"}) as host:
        host.do(*steps)
        shut_out(host, path, how)
        host.do("tick 5000")
        host.end(end)
    path.parent.chmod(0o700)
    path.chmod(0o600)
    lost = 5000 // 336 * 336 if (output, end) == ("stream", "kill") else 5000
    assert check(path, status=1)["lost"] == lost
    run_steps(path.parent, "tick 1", **{output: "t"})
    assert check(path.with_name("t.1"), status=1)["lost"] == lost


def test_counting_losses_in_a_stream_that_was_emptied_is_harmless(path):
    with hosting(path.parent, stream="t") as host:
        host.do("close")
        shut_out(host, path, "chroot")
        os.truncate(path, 0)
        host.do("tick 5000")
        host.end()


@pytest.mark.parametrize("how", ["chroot", "drop"])
def test_a_stream_that_cannot_rotate_stays_bounded_and_says_so(path, how):
    with hosting(path.parent, stream="t", options="rotate=64K,files=2") as host:
        shut_out(host, path, how)
        host.do("tick 100000")
        host.end()
    path.parent.chmod(0o700)
    kept = ticks_in(path)
    assert path.stat().st_size <= 64 << 10 and kept == list(range(kept[0], 100_000))
    assert check(path, status=1) == {"events": len(kept), "overwritten": kept[0], "warnings": 1}
    assert "could not be rotated" in printed(path)[1]


def test_a_stream_and_its_copies_are_whole_together(path):
    with hosting(path.parent, stream="t") as host:
        for number in (2, 1):
            host.do("tick 1000")
            shutil.copy(path, path.with_name(f"t.{number}"))
            os.truncate(path, 0)
        host.do("tick 1000")
        host.end()
    assert check(*path.parent.glob("t*")) == {"events": 3000}
    assert check(*path.parent.glob("t.*"), status=1)["warnings"] == 1


def test_what_logrotate_leaves_beside_a_trace(path):
    run_steps(path.parent, "tick 3", file="t")
    empty = path.with_name("t.1")
    empty.touch()
    assert check(path, empty) == check(empty, path) == {"events": 3}
    assert "t.1 is empty" in run(JITLAMP, "trace", "check", empty, empty, status=2)
    run("gzip", path)
    assert "t.gz is compressed" in run(JITLAMP, "trace", "check", f"{path}.gz", status=2)
