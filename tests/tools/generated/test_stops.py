"""A few of the benchmark's random stops, and looks at a JIT that keeps changing its list."""
import re

import pytest

from support import BUILD, JITLAMP
from tools.generated import stops
from tools.generated.running import report_of, running


@pytest.fixture(scope="module")
def workloads(tmp_path_factory):
    return stops.workloads(BUILD, tmp_path_factory.mktemp("programs"))


@pytest.mark.parametrize("name, count", [("C++", 20), ("sqlite3", 5), ("toy", 10), ("PCRE2", 5)])
def test_frames_at_random_stops(workloads, name, count, tmp_path):
    found = list(stops.verdicts(JITLAMP, workloads[name], count, tmp_path))
    assert [verdict.detail for verdict in found if verdict.kind == stops.WRONG] == []
    assert sum(verdict.kind in (stops.SAME, stops.CONFIRMED) for verdict in found) > count / 2


@pytest.mark.parametrize("spins", [0, 300_000, 30_000_000])
def test_a_list_that_changes_gives_no_wrong_name_and_no_damage(spins, tmp_path):
    parked = 0
    with running([BUILD / "tests/tools/generated/churning_host", str(spins)], tmp_path) as process:
        for _ in range(20):
            report = report_of(JITLAMP, "stack", process.pid, "--debug-file-directory", tmp_path)
            for message in report["missing"]:
                assert re.match(r"the generated code at \w+ has no name", message)
            frames = [frame for thread in report["threads"] for frame in thread["frames"]]
            assert "park" in [frame["function"] for frame in frames]
            for thread in report["threads"]:
                names = [frame["function"] or "" for frame in thread["frames"]]
                parked += "parked" in names
                for frame, caller in zip(thread["frames"], names[1:]):
                    if frame["generated"] and frame["function"] != "parked":
                        assert "call_" + frame["function"].partition("_")[0] == caller
    assert parked
