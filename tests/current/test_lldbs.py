"""The tests of lldb's indexes, with each newer lldb whose cache can be written."""
import pytest

from support import from_conda
from tools.conftest import cache  # noqa: F401
from tools.export.test_lldb import *  # noqa: F401, F403


@pytest.fixture(params=[20, 21])
def lldb(request):
    return from_conda(f"lldb={request.param}") / "bin" / "lldb"
