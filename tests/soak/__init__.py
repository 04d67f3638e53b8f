import pytest

pytest.register_assert_rewrite("soak.drive", "soak.rounds", "soak.truth")
