"""Every part at once, in one host. JITLAMP_SOAK_SEED gives other seeds.

A seed fixes each worker's steps and the moment of a kill, but not how the threads interleave. After
a failure, the output has the settings and the directory with the files."""
import pytest

from soak import rounds
from soak.drive import FIRST_SEED
from tracing.attach import switch_a_busy_server

KILLS = 1000
KILLS_IN_A_TEST = 20


def seeds(count, step=1):
    return pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + count, step))


@seeds(8)
def test_calm(tmp_path, seed):
    rounds.calm(tmp_path / "round", seed, steps=6000)


@seeds(KILLS, KILLS_IN_A_TEST)
def test_kills(tmp_path, seed):
    for each in range(seed, seed + KILLS_IN_A_TEST):
        rounds.killed(tmp_path / "round", each)


@seeds(12)
def test_a_limit_on_the_size_of_files(tmp_path, seed):
    rounds.full_disk(tmp_path / "round", seed, steps=2000, file_bytes=4 << 20)


@seeds(12)
def test_a_small_file_system(tmp_path, seed):
    """It is mounted where only this host sees it, and its files are then copied out."""
    size = 8 << 20
    script = (f'mkdir ../disk && mount -t tmpfs -o size={size} none ../disk && cd ../disk && "$@" '
              '&& rm -f ballast && cp -a . ../files')
    rounds.full_disk(tmp_path / "round", seed, steps=2000, ballast_bytes=size,
                     wrapper=["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"])


@seeds(6)
def test_files_that_are_disturbed(tmp_path, seed):
    rounds.disturbed(tmp_path / "round", seed, turns=20)


def test_a_thousand_switchings_from_outside(tmp_path):
    assert switch_a_busy_server(tmp_path / "t", 1000) > 1000


@seeds(3)
def test_debuggers_come_and_go(tmp_path, seed):
    rounds.debugged(tmp_path / "round", seed, visits=6)
