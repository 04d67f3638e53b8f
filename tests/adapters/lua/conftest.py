import pytest

from adapters.lua.drive import LUA, LUAJIT


@pytest.fixture(scope="module", params=[LUA, LUAJIT], ids=str)
def runtime(request):
    return request.param
