"""A companion that is truncated while hosts have their rings mapped from it."""
import os

import pytest

from tracing.drive import check
from tracing.scripted import hosting, names_in

BLOCK_BYTES = 8192
SIZES = pytest.mark.parametrize("size", [0, 100, 4 * BLOCK_BYTES])


@SIZES
@pytest.mark.parametrize("steps", [[], ["close"]], ids=["open", "closed"])
def test_a_host_that_traces_no_more_counts_it_too(tmp_path, size, steps):
    with hosting(tmp_path, file="t") as host:
        host.do("tick 5000", *steps)
        os.truncate(tmp_path / ".t.rings", size)
        host.end()
    assert check(tmp_path / "t", status=1) == {"lost": 5000}
    assert names_in(tmp_path) == ["t"]
