"""The fenced blocks and the links of the README and the manual."""
import re

from support import ROOT

AT_THE_TOP = ["README", "CHANGELOG"]
PAGES = {**{page: (ROOT / f"{page}.md").read_text() for page in AT_THE_TOP},
         **{str(path.relative_to(ROOT / "docs").with_suffix("")): path.read_text()
            for path in ROOT.glob("docs/**/*.md")}}


def blocks(language):
    """Each block in that language, by a name such as "aot-2" for the second on that page."""
    return {f"{page}-{number}": text for page in sorted(PAGES) for number, text in enumerate(
        (text for kind, text in re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", PAGES[page])
         if kind == language), 1)}


def anchors_of(path):
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"(?m)^#+ (.*)", path.read_text())}


def dead_links(top, page):
    here = top / (f"{page}.md" if page in AT_THE_TOP else f"docs/{page}.md")
    links = [(here.parent / path if path else here, anchor)
             for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", here.read_text())]
    return [(target, anchor) for target, anchor in links
            if not target.exists() or anchor and anchor not in anchors_of(target)]
