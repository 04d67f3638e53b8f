import pytest

pytest.register_assert_rewrite("tools.frames.python")
pytest.register_assert_rewrite("tools.frames.lua")
