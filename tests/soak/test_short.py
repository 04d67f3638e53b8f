"""One short round of each kind, so that the soak keeps working."""
from soak import rounds


def test_calm(tmp_path):
    rounds.calm(tmp_path / "round", 1, steps=500)


def test_kills(tmp_path):
    for seed in range(1, 6):
        rounds.killed(tmp_path / "round", seed)


def test_a_full_disk(tmp_path):
    rounds.full_disk(tmp_path / "round", 1, steps=500, file_bytes=1 << 16)


def test_files_that_are_disturbed(tmp_path):
    rounds.disturbed(tmp_path / "round", 1, turns=3)
