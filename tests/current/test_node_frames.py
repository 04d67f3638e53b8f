"""The frames of the oldest node that can be read, and of the newest."""
import pytest

from support import from_conda
from tools.frames.node import NodeChecks
from tools.profile import namesakes


@pytest.fixture(params=[18, 26])
def node(request):
    return from_conda(f"nodejs={request.param}") / "bin/node"


class TestNode(NodeChecks):
    pass


def test_anonymous_functions_have_a_row_each_in_a_profile(node, tmp_path):
    namesakes.check_javascript(tmp_path, node)
