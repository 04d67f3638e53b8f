"""What a debugger must show of tests/runtime/support/described.c, however it got there."""
import re

from debugger.drive import MARK

VARIABLES = [("info args", "frame variable"), ("info locals", "script pass")]
GONE = "optimized out"


def frames(output):
    """Such as "triple:4", for the frames of generated code."""
    found = re.findall(r"(?m)^(?:#\d+ +(?:0x\w+ in )?|[ *]+frame #\d+: .*?`(?:\S+ \[inlined\] )?)"
                       r"([\w.]+) ?(?:\(.*\))? at (?:gen|lib)\.src:(\d+)[:\d]*"
                       r"(?: \[inlined\])?$", output)
    return [":".join(pair) for pair in found]


def values(output):
    """Each variable's value, as the first word of it."""
    text = re.sub(r"<(optimized out|variable not available|no location, .*?)>", "<>", output)
    return {name: GONE if value == "<>" else value
            for name, value in re.findall(r"(?m)^(?:\(.*?\) )?(\w+) = (\S+)", text)}


def each_frame(first):
    """Commands that show a stop in stopped(), which is `first` frames above the generated code."""
    return [MARK, "bt", *(part for number in range(first, first + 3) for part in (
        (f"select-frame {number}", f"script _ = lldb.debugger.GetSelectedTarget().process"
         f".selected_thread.SetSelectedFrame({number})"), MARK, *VARIABLES)),
        MARK, "print list->next->colour", "print list->grid[1][1]", MARK]


def check_each_frame(parts, outer="outer"):
    assert frames(parts[0])[:3] == ["notify:22", "triple:4", f"{outer}:12"], parts[0]
    assert re.search(r"\bmain\b", parts[0]), parts[0]
    assert values(parts[1]) == {"code": "7"}
    assert values(parts[2]) == {"x": GONE, "tripled": "42"}
    shown = values(parts[3])
    assert shown.pop("list").startswith("0x")
    assert shown == {"n": GONE, "callback": GONE, "ratio": "2.25", "kept": GONE, "limit": "-5",
                     "half": "0.5", "unused": GONE}
    assert re.search(r"(?s)\bBLUE\n.* -4\n", parts[4]), parts[4]
