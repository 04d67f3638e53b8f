"""The README's embedding is code that is compiled and run."""
import re

from support import ROOT


def unindented(text):
    return "\n" + "".join(line.lstrip() + "\n" for line in text.splitlines())


def test_first_c_block_is_an_excerpt_of_the_shortest_example():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    block = re.search(r"^ *```c\n(.*?)^ *```$", readme, re.M | re.S)
    assert block, "README.md has no ```c block"
    assert "jitlamp_jit_add" in block[1]
    assert unindented(block[1]) in unindented((ROOT / "examples/shortest.c").read_text())
