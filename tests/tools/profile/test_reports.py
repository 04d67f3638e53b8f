"""The call tree, as the terminal and JSON report it."""
import re

import pytest

from tools.profile.replays import (LONG_NAMES, MS, ODD_NAME, ODD_NAME_SHOWN, Frame, Sample,
                                   own_and_total, replay, summary, tangle)
from tools.profile.samples import REPLACING, profile


def table(report, title):
    return [line.split() for line in report.split(f"{title}\n")[1].split("\n\n")[0].splitlines()]


@pytest.mark.parametrize("seed", range(5))
def test_times_agree_with_a_plain_model_that_counts_recursion_once(seed):
    samples = tangle(seed)
    report = summary(samples)
    assert {row["function"]: (row["own"], row["total"]) for row in report["functions"]} == (
        own_and_total(samples, lambda frame: frame.function))
    assert {(row["function"], row["line"]): (row["own"], row["total"])
            for row in report["lines"]} == own_and_total(samples, lambda frame: frame[0:3:2])
    owns = [row["own"] for row in report["functions"]]
    assert owns == sorted(owns, reverse=True) and sum(owns) == report["time"]
    assert [thread["samples"] for thread in report["threads"]] == [100] * 3


def test_the_tables():
    main, parse = Frame("main", "app.c", 3), Frame("parse", "app.c", 20)
    report = replay([Sample([main, parse, parse], 1500 * MS), Sample([main], 100 * MS),
                     Sample([main._replace(line=4), Frame("", module="/lib/libz.so")], 400 * MS,
                            thread=8, thread_name="zipper")])
    assert "2.00 s of CPU time in 2.00 s, from 3 samples at 99 Hz" in report
    assert table(report, "Functions, by own time") == [
        "75.0% 1.50 s 75.0% 1.50 s parse app.c".split(),
        "20.0% 400 ms 20.0% 400 ms [libz.so] /lib/libz.so".split(),
        "5.0% 100 ms 100.0% 2.00 s main app.c".split()]
    assert [row[6] for row in table(report, "Functions, by total time")] == [
        "main", "parse", "[libz.so]"]
    assert [row[-1] for row in table(report, "Lines, by own time")] == ["app.c:20", "app.c:3"]
    assert [row[-1] for row in table(report, "Lines, by total time")] == [
        "app.c:3", "app.c:20", "app.c:4"]
    assert table(report, "Threads")[1] == "20.0% 400 ms zipper (8), in app (7)".split()
    assert "\nNo stack was cut short.\n\nWarnings:\n  20.0% of the time is in code of" in report


def test_the_way_from_the_entry_does_not_fill_the_table():
    way = " ".join(f"start{number}" for number in range(30))
    samples = [Sample(f"{way} main work{number}", (9 - number) * MS) for number in range(9)]
    rows = table(replay(samples, "--top", 4, "-p", 7), "Functions, by total time")
    assert [row[-1] for row in rows] == ["main", "start29", "total", "work0", "work1"]
    assert " ".join(rows[2]) == "... and 29 more with that total"


def test_a_stripped_program_shows_the_functions_that_have_names():
    libc, server = Frame("", module="/lib/libc.so"), Frame("", module="/bin/server")
    way = [libc, "main", "serve", server]
    rows = table(replay([Sample([*way, libc]), Sample(way)]), "Functions, by total time")
    assert [row[6] for row in rows[:2]] == ["serve", "main"] and len(rows) == 4


def test_a_chain_of_three_shows_two():
    rows = table(replay([Sample("_start main work")]), "Functions, by total time")
    assert [row[-1] for row in rows] == ["work", "main", "total"]


def script_samples(compiler_time):
    top, lex = (Frame(name, "a.py", line, language="python")
                for name, line in [("top", 1), ("lex", 5)])
    built_in, malloc = Frame("sorted", language="python"), Frame("malloc", "malloc.c", 9)
    return [Sample(["_start", top, "call", lex, built_in, malloc], 50 * MS),
            Sample(["_start", top, "call", lex, lex._replace(line=6, is_generated=1)], 20 * MS),
            Sample(["_start", top, built_in], 10 * MS), Sample("clone compile", compiler_time)]


def test_the_tables_are_of_the_language_that_has_most_of_the_time():
    samples = script_samples(20 * MS)
    report = replay(samples)
    assert "80.0% of it is under language frames" in report
    lex = "70.0% 70 ms 70.0% 70 ms lex a.py".split()
    top = "10.0% 10 ms 80.0% 80 ms top a.py".split()
    assert table(report, "Functions, by own time") == [lex, top]
    assert table(report, "Functions, by total time") == [top, lex]
    assert [(row[0], row[3], row[-1]) for row in table(report, "Lines, by own time")] == [
        ("50.0%", "70.0%", "a.py:5"), ("20.0%", "20.0%", "a.py:6"), ("10.0%", "80.0%", "a.py:1")]
    assert [(row[0], row[6]) for row in table(report, "Native functions, by own time")] == [
        ("50.0%", "malloc"), ("20.0%", "compile"), ("10.0%", "sorted")]
    assert {row["function"]: (row["own"], row["total"])
            for row in summary(samples)["functions"]} == own_and_total(samples, lambda it: it[0])


def test_a_busy_jit_does_not_hide_the_language():
    assert table(replay(script_samples(200 * MS)), "Functions, by own time")[0][6] == "lex"


@pytest.mark.parametrize("time, options", [(240 * MS, []), (MS, ["--runtime-frames"])])
def test_the_tables_are_otherwise_of_all_frames(time, options):
    report = replay(script_samples(time), *options, "-p", 7)
    assert "malloc" in [row[6] for row in table(report, "Functions, by own time")]
    assert "language frames" not in report and "Native functions" not in report


def test_processes_of_one_name_are_added_up():
    def thread_rows(children):
        samples = [Sample("main", (9 - at) * MS, process, name, thread, thread_name)
                   for at, (process, name, thread, thread_name) in enumerate([
                       (1, "xz", 1, "xz"), (1, "xz", 2, "xz"),
                       (3, "go", 4, "gc"), (3, "go", 5, "gc"), (6, "go", 7, "gc")])]
        samples += [Sample([], MS, child, "true", child, "true")
                    for child in range(100, 100 + children)]
        return [" ".join(row[1:]) for row in table(replay(samples), "Threads")]

    others = ["18 ms gc, in go (2 processes)", "9 ms xz (1)", "8 ms thread 2, in xz (1)"]
    assert thread_rows(200) == ["200 ms true (200 processes)", *others]
    assert thread_rows(500) == ["500 ms true (251 or more processes)", *others]


def test_much_time_with_no_frames_is_explained():
    report = replay([Sample("main"), Sample([], 30 * MS)])
    assert "75.0% of the time is [no frames]: " in report and "cut short" not in report
    assert "of the time is" not in replay([Sample("main"), Sample([], MS)])


def test_debug_info_is_asked_for_where_unnamed_code_takes_the_time():
    program, library = Frame("", module="/bin/ruby"), Frame("", module="/lib/libruby.so")
    samples = [Sample([program, library], 55 * MS), Sample([program], 5 * MS),
               Sample([program, Frame("", module="[vdso]")], 20 * MS),
               Sample([program, Frame("read", module="/lib/libc.so")], 20 * MS)]
    [hint] = summary(samples)["warnings"]
    assert hint.startswith("55.0% of the time is in code of /lib/libruby.so that has no names; ")
    assert replay(samples).endswith(f"Warnings:\n  {hint}\n")


def test_functions_are_told_apart_by_where_they_are_and_not_by_how_they_ran():
    script = Frame("step", "a.js", 1, language="javascript")
    frames = [script, script._replace(module="/bin/node"), script._replace(is_generated=1),
              script._replace(is_generated=1, is_inlined=1), script._replace(file="b.js"),
              Frame("step", module="/lib/a.so"), Frame("step", module="/lib/b.so"),
              Frame("", is_generated=1), Frame("", module="[vdso]"), Frame("")]
    rows = summary([Sample([frame]) for frame in frames] + [Sample([])])["functions"]
    assert [(row["function"], row["file"] or row["module"], *row["kinds"]) for row in rows] == [
        ("step", "a.js", "language", "generated", "inlined"), ("step", "b.js", "language"),
        ("step", "/lib/a.so", "native"), ("step", "/lib/b.so", "native"),
        ("[generated code]", None, "unknown"), ("[vdso]", "[vdso]", "unknown"),
        ("[unknown]", None, "unknown"), ("[no frames]", None, "unknown")]


def test_stacks_that_were_cut_short_are_counted_by_reason_whatever_the_address():
    samples = [Sample("leaf", stop=f"the code at {address:#x} has no frame rules")
               for address in range(0xfe, 0x101)]
    samples += [Sample("leaf", stop="it is damaged"), *[Sample("main leaf")] * 4]
    assert replay(samples, warnings=["it was slow"]).endswith(
        "50.0% of the stacks were cut short (4 of 8):\n"
        "  37.5%  the code at * has no frame rules\n"
        "  12.5%  it is damaged\n\nWarnings:\n  it was slow\n")
    totals = {row["function"]: row["total_samples"] for row in summary(samples)["functions"]}
    assert totals == {"leaf": 8, "main": 4, "[cut short]": 4}


@pytest.mark.parametrize("name, short, _", LONG_NAMES)
def test_a_long_name_is_shortened_only_for_the_terminal(name, short, _):
    assert f"10 ms  {short}\n" in replay([Sample([name])])
    assert summary([Sample([name])])["functions"][0]["function"] == name


def test_names_stay_text():
    samples = [Sample([Frame(ODD_NAME, ODD_NAME, 1)], process_name=ODD_NAME + "!", thread=thread,
                      thread_name=ODD_NAME, stop=ODD_NAME) for thread in (7, 8)]
    report = replay(samples, "--", ODD_NAME, warnings=[ODD_NAME])
    assert not re.search("[\0-\t\v-\x1f]", report)
    assert report.count("a;b") == report.count(ODD_NAME_SHOWN) == 15
    found = summary(samples, warnings=[ODD_NAME])
    assert {found["lines"][0]["function"], found["lines"][0]["file"], found["threads"][0]["name"],
            found["cut_short"][0]["reason"], *found["warnings"]} == {ODD_NAME_SHOWN}


def test_a_profile_of_few_samples_says_so():
    sample = Sample([Frame("main", "app.c", 3)], 10 * MS)
    assert ["too few samples" in replay([sample] * count) for count in (0, 1, 24, 25)] == [
        False, True, True, False]


def test_a_profile_with_no_samples_suggests_why():
    assert "try --wall" in replay([], "--duration", 1, "-p", 7)
    assert replay([]).endswith("\nIt ended before the first sample.\n")
    assert summary([])["functions"] == []


def test_unnamed_generated_code_gets_one_warning_for_all_processes():
    found = profile("--rate", 999, "--", "sh", "-c", '"$0" "$@"; "$0" "$@"',
                    REPLACING, "none", 300, 1_000_000)
    assert sum("the generated code at" in warning for warning in found.report["warnings"]) == 1


def many_threads(count):
    """Each has a name of its own, half of them by a number and half by letters."""
    def letters(number):
        return "".join(chr(ord("a") + int(digit)) for digit in str(number))

    return [Sample("start work", MS, number, "child", number,
                   f"worker-{number}" if number % 2 else letters(number))
            for number in range(1, count + 1)]


def test_threads_without_end_are_merged_and_lose_no_time():
    threads = summary(many_threads(5000) + many_threads(1))["threads"]
    assert sum(thread["time"] for thread in threads) == 5001 * MS
    assert [(thread["id"], thread["name"], thread["samples"]) for thread in threads[:3]] == [
        (None, "worker-*", 2372), (None, "*", 2372 - 255), (1, "worker-1", 2)]
    assert len(threads) == 513 and sum(bool(thread["id"]) for thread in threads) == 256


def test_memory_does_not_grow_with_samples_threads_or_addresses(tmp_path):
    def peak_bytes(count):
        samples = [sample._replace(stop=f"lost at {sample.thread:#x}")
                   for sample in many_threads(count)]
        log = tmp_path / "massif"
        replay(samples, under=["valgrind", "-q", "--tool=massif", "--peak-inaccuracy=0",
                               f"--massif-out-file={log}"])
        return max(map(int, re.findall(r"mem_heap_B=(\d+)", log.read_text())))

    assert peak_bytes(20_000) <= peak_bytes(2000) * 1.02
