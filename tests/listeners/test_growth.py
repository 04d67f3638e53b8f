"""How the cost of keeping libgcc informed grows with the number of functions."""
import re

import pytest

from support import BUILD, run

HOST = BUILD / "tests/listeners/throw_host"
GROWTH_HOST = BUILD / "tests/listeners/growth_host"


@pytest.mark.parametrize("mode, few", [("merged", 2000), ("spread", 300)])
def test_adding_and_removing_are_linear(mode, few):
    def instructions(count):
        output = run("valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null",
                     "--toggle-collect=jitlamp__runs_*", HOST, mode, count)
        return int(re.search(r"Collected : (\d+)", output)[1])
    assert 0 < instructions(10 * few) <= 12 * instructions(few)


def unwinder_work(directory, pattern, count, *options, within=("prepare_frames", "commit_frames")):
    """Instructions in these functions and all that they call, for each of callgrind's dumps."""
    profile = directory / f"{pattern}-{count}"
    run("valgrind", "--tool=callgrind", f"--callgrind-out-file={profile}", "--combine-dumps=yes",
        *(f"--toggle-collect={name}" for name in within), *options, GROWTH_HOST, pattern, count)
    return [int(total) for total in re.findall(r"(?m)^totals: (\d+)", profile.read_text())]


@pytest.mark.parametrize("pattern, few", [
    ("packed", 3000), ("packed-refilled", 2000), ("apart-falling", 1000), ("apart-shuffled", 1000)])
def test_removing_in_random_order_is_linear(tmp_path, pattern, few):
    (small,), (large,) = (unwinder_work(tmp_path, pattern, count) for count in (few, 10 * few))
    assert 9 * small < large <= 11 * small


def test_the_longest_pause_does_not_grow(tmp_path):
    small, large = (unwinder_work(tmp_path, "packed-steady", count, "--dump-before=end_batch")
                    for count in (3000, 30000))
    assert len(large) > 9 * len(small) > 1000
    assert 0 < max(large) <= 1.5 * max(small)


def test_a_throw_is_quick_again_once_the_gaps_are_filled(tmp_path):
    (fresh,), (refilled,) = (unwinder_work(tmp_path, pattern, 10000, within=["search_lowest"])
                             for pattern in ("packed", "packed-refilled"))
    assert 0 < refilled <= 2 * fresh
