"""tests/soak has the same, with 10,000 looks."""
import pytest

from tools.stack.load import SERVERS, look_under_load


@pytest.mark.parametrize("server", SERVERS)
def test_looks_change_no_answer(server):
    look_under_load(server, captures=200, reports=2)
