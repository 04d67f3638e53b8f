"""DWARF 4 written out by hand, for shapes and sizes that no compiler gives.

The code is a run of bytes from BASE. Each function here returns assembler text."""
from support import run

BASE = 0x100000
ABBREVIATIONS = """
.section .debug_abbrev
.byte 1, 0x11, 1, 0x11, 0x01, 0x12, 0x06, 0x10, 0x17, 0, 0  # unit: low, high, lines
.byte 2, 0x2e, 1, 0x03, 0x08, 0x11, 0x01, 0x12, 0x06, 0, 0  # function: name, low, high
.byte 3, 0x1d, 1, 0x31, 0x10, 0x11, 0x01, 0x12, 0x06, 0x58, 0x0b, 0x59, 0x06, 0, 0  # call
.byte 4, 0x2e, 0, 0x03, 0x08, 0, 0  # abstract function: name
.byte 5, 0x2e, 0, 0x47, 0x10, 0, 0  # abstract function: specification
.byte 6, 0x2e, 0, 0x03, 0x0e, 0x55, 0x17, 0, 0  # function: offsets of its name and ranges
.byte 0
.section .debug_str
.asciz "scattered"
"""


def string(text):
    return ".byte " + ", ".join(map(str, text.encode(errors="surrogateescape") + b"\0")) + "\n"


def function(name, start, size, children=""):
    return f".byte 2\n{string(name)}.quad {BASE + start}\n.long {size}\n{children}.byte 0\n"


def call(label, start, size, line, children=""):
    return (f".byte 3\n.long {label}\n.quad {BASE + start}\n.long {size}\n.byte 1\n.long {line}\n"
            f"{children}.byte 0\n")


def abstract(label, name):
    return f"{label}: .byte 4\n{string(name)}"


def link(label, target):
    return f"{label}: .byte 5\n.long {target}\n"


def scattered(ranges, name=0):
    return f".byte 6\n.long {name}, {ranges}\n"


def row(address, lines_on=1):
    """Takes an absolute address, which may be a tombstone."""
    return f".byte 0, 9, 2\n.quad {address}\n.byte 3\n.sleb128 {lines_on}\n.byte 1\n"


def unit(start, size, entries, rows=None, file="/made.c"):
    """Without `rows`, all of its code is on line 2."""
    return f"""
.section .debug_line
1: .long 3f - 1b - 4
.short 4
.long 2f - . - 4
.byte 1, 1, 1, -5, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 0
{string(file)}.byte 0, 0, 0, 0
2: {rows or row(BASE + start)}
.byte 0, 9, 2
.quad {BASE + start + size}
.byte 0, 1, 1
3:
.section .debug_info
.long 4f - . - 4
.short 4
.long 0
.byte 8, 1
.quad {BASE + start}
.long {size}, 1b
{entries}.byte 0
4:
"""


def assemble(path, size, text):
    run("as", "-o", f"{path}.o", input=f".text\n.fill {size}, 1, 0x90\n{ABBREVIATIONS}{text}")
    run("ld", f"-Ttext={BASE:#x}", "-e", BASE, "-o", path, f"{path}.o")
    return path
