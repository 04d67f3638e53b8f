import shutil
import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def public_folder():
    """Unlike pytest's own, any user can read it."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture
def public(public_folder):
    """Copies a program to where any user can run it."""
    return lambda path: shutil.copy(path, public_folder)
