"""Keeps every test away from the user's caches and debuginfod servers, and has the fixtures that
several parts share."""
import pytest

from tools.snapshot.browser import Browser


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """Where jitlamp keeps its indexes during one test."""
    home = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(home))
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(home / "debuginfod"))
    monkeypatch.setenv("DEBUGINFOD_URLS", "")
    monkeypatch.setenv("JITLAMP_WARNINGS", "1")
    return home / "jitlamp"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("browser")) as opened:
        yield opened
