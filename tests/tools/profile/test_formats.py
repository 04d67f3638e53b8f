"""Folded stacks and pprof's format, as flamegraph.pl and pprof read them."""
import html
import re
import resource

import pytest

from support import run
from tools.profile.pprof_checks import assert_pprof_agrees
from tools.profile.replays import (ODD_NAME, ODD_NAME_SHOWN, Frame, Sample, by_stack, own_and_total,
                                   replay, tangle, write)

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"


def drawn(path):
    """The name and the count of each box that flamegraph.pl draws."""
    titles = re.findall(r"<title>(.*) \(([\d,]+) samples, [\d.]+%\)</title>",
                        run("perl", FLAMEGRAPH, "--minwidth", 0, path))
    return [(html.unescape(name), int(count.replace(",", ""))) for name, count in titles]


def test_each_stack_has_one_line_with_its_microseconds(tmp_path):
    samples = tangle(1)
    assert sorted(write(tmp_path / "p.folded", samples).read_text().splitlines()) == sorted(
        f"{';'.join(stack)} {time // 1000}" for stack, time in by_stack(samples).items())


def test_flamegraph_pl_finds_the_same_times(tmp_path):
    samples = [sample._replace(stack=["main", *sample.stack]) for sample in tangle(2)]
    total = own_and_total(samples, lambda frame: frame.function)["main"][1]
    assert ("main", total // 1000) in drawn(write(tmp_path / "p.folded", samples))


def test_a_name_stays_one_frame_and_is_no_count(tmp_path):
    path = write(tmp_path / "p.folded", [Sample([ODD_NAME, "closure 2"])])
    name = ODD_NAME_SHOWN.replace(";", r"\x3b").replace(" 12", r"\x2012")
    name = name.replace("<", "(").replace(">", ")")  # as flamegraph.pl does
    assert sorted(drawn(path)) == [(name, 10_000), ("all", 10_000), (r"closure\x202", 10_000)]


def test_functions_that_share_a_name_stay_apart(tmp_path):
    stack = [Frame("main", "main.c"), Frame("init", "a.c"), Frame("init", module="/lib/b;.so")]
    assert write(tmp_path / "p.folded", [Sample(stack)]).read_text() == (
        "main;init (a.c);init (/lib/b\\x3b.so) 10000\n")


def test_debians_pprof(tmp_path):
    assert_pprof_agrees(["go", "tool", "pprof"], tmp_path)


@pytest.mark.parametrize("name", ["p.folded", "p.pb.gz", "p.html"])
def test_a_file_that_fails_at_the_end_leaves_the_old_one_and_the_report(tmp_path, name):
    (tmp_path / name).write_text("old")
    report = replay(tangle(3), "-o", tmp_path / name, "-p", 7, status=2,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)))
    assert f"cannot write {tmp_path / name}: File too large" in report and "by own time" in report
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
