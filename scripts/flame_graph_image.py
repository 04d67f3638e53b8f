#!/usr/bin/python3 -B
"""Makes docs/flame-graph.png: profiles the toy JIT, and takes a picture of the page in Chromium.

Usage: scripts/flame_graph_image.py BUILD"""
import base64
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WIDTH = 900


def profile(build: Path, directory: Path) -> Path:
    """It runs in a directory of links, so that the picture has the same paths everywhere."""
    (directory / "build").symlink_to(build)
    (directory / "examples").symlink_to(ROOT / "examples")
    subprocess.run([build / "jitlamp", "profile", "-o", "flame.html", "--",
                    "build/examples/toy", "examples/toy/slow.toy"], cwd=directory, check=True)
    return directory / "flame.html"


def take_picture(page: Path) -> bytes:
    sys.path.insert(0, str(ROOT / "tests"))
    with import_module("tools.snapshot.browser").Browser(page.parent) as browser:
        browser.open(page)
        browser.call("Emulation.setScrollbarsHidden", hidden=True)
        browser.resize(WIDTH)
        browser.settle()
        height = browser.evaluate("footer.getBoundingClientRect().bottom + 6")
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": height, "scale": 1}
        return base64.b64decode(browser.call("Page.captureScreenshot", clip=clip)["data"])


if len(sys.argv) != 2:
    sys.exit(__doc__)
with tempfile.TemporaryDirectory() as name:
    picture = take_picture(profile(Path(sys.argv[1]).resolve(), Path(name)))
(ROOT / "docs" / "flame-graph.png").write_bytes(picture)
