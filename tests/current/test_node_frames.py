"""The frames of the oldest node that can be read, and of the newest."""
import pytest

from support import from_conda
from tools.frames.node import NodeChecks


@pytest.fixture(params=[18, 26])
def node(request):
    return from_conda(f"nodejs={request.param}") / "bin/node"


class TestNode(NodeChecks):
    pass
