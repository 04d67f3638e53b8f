"""The shortest embedding does what its comment says."""
import re

from support import BUILD, run


def test_stock_gdb_names_the_function_its_line_and_its_caller():
    output = run("gdb", "-nx", "-batch", "-ex", "run", "-ex", "bt", BUILD / "examples/shortest")
    assert "SIGILL" in output
    assert re.search(r"^#0 .*answer \(\) at script\.js:42\n#1 .* in main ", output, re.M), output
