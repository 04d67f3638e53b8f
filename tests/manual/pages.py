"""The fenced blocks of the README and the manual."""
import re

from support import ROOT

PAGES = {path.stem: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def blocks(language):
    """Each block in that language, by a name such as "aot-2" for the second on that page."""
    return {f"{page}-{number}": text for page in sorted(PAGES) for number, text in enumerate(
        (text for kind, text in re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", PAGES[page])
         if kind == language), 1)}
