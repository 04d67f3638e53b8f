"""Many looks at busy processes, which must notice none of them."""
import pytest

from tools.stack.load import SERVERS, look_under_load
from tools.stack.looks import RACES, RACING, Target, capture


@pytest.mark.parametrize("server", SERVERS)
def test_looks_change_no_answer(server):
    look_under_load(server, captures=10000, reports=100)


@pytest.mark.parametrize("race", RACES)
def test_racing_calls(race):
    with Target(RACING, race) as target:
        capture(target.pid, 2000)
        target.finish()
