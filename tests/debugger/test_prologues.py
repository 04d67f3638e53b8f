"""A breakpoint on a function stops at its second row, whatever instructions the prologue has."""
import re

import pytest

from debugger.drive import STOCK_GDB, STOCK_LLDB
from support import BUILD, ROOT, run

SOURCE = """
#include <jitlamp/jit.h>
#include <string.h>
#include <sys/mman.h>

static void call(char *code, const char *name, const jitlamp_line lines[3])
{
    memcpy(code, "\\x53\\x90\\x90\\x5b\\xc3", 5); /* push rbx; nop; nop; pop rbx; ret */
    jitlamp_range range = {(uintptr_t)code, 5};
    jitlamp_jit_add(&(jitlamp_function){.size = sizeof(jitlamp_function), .name = name,
                                        .ranges = &range, .range_count = 1, .file = "gen.src",
                                        .line = 1, .lines = lines, .line_count = 3}, NULL);
    ((void (*)(void))code)();
}

int main(void)
{
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
                      -1, 0);
    call(code, "usual", (jitlamp_line[]){{0, 1}, {1, 11}, {2, 12}});
    call(code + 16, "implied", (jitlamp_line[]){{1, 21}, {2, 22}, {3, 23}});
    call(code + 32, "no_prologue", (jitlamp_line[]){{0, 1}, {0, 31}, {2, 32}});
    call(code + 48, "no_source", (jitlamp_line[]){{0, 1}, {1, 0}, {2, 41}});
}
"""


@pytest.mark.parametrize("debugger", [STOCK_GDB, STOCK_LLDB], ids=str)
def test_it_stops_at_the_second_row(debugger, tmp_path):
    run("gcc", f"-I{ROOT}/include", "-xc", "-", "-o", tmp_path / "host", f"-L{BUILD}", "-ljitlamp",
        f"-Wl,-rpath,{BUILD}", input=SOURCE)
    names = ["usual", "implied", "no_prologue", "no_source"]
    output = debugger.run(*(f"break {name}" for name in names), "run", *["continue"] * 4,
                          host=tmp_path / "host")
    assert re.findall(r"(?m)^(?:Breakpoint \d,| +frame #0).* at gen.src:(\d+)", output) == [
        "11", "21", "31", "41"], output
