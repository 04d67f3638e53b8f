"""`jitlamp gdb` against stock gdb, on conda-forge's runtimes, with Debian's gdb and the newest.

debugger/differential.py has the script.
"""
import re
from pathlib import Path

from debugger.differential import Runtime, suite
from support import from_conda

PROGRAMS = Path(__file__).parent / "runtimes"


class Julia(Runtime):
    """It makes an object for each function, and announces a group before it copies their code.

    Symbols end in a serial number, as in julia_later_121, so stock gdb has no use for a plain name.
    Globals are on Julia's heap, and in no object.
    """

    program = PROGRAMS / "shop.jl"
    spare = "@noinline function {name}(count)\n    return count + 1\nend\n"
    call = "{name}({argument})"
    listener_environment = {"ENABLE_GDBLISTENER": "1"}
    knows_plain_names = False
    announces_early = True
    rbreak_pattern = "^julia_spare_4[0-9]"
    spare_prefix = "break julia_spare_3"
    threads = 1

    def command(self):
        return [from_conda("julia=1.12") / "bin" / "julia", "--startup-file=no", "-g2", "-O0",
                f"--threads={self.threads}", self.source]

    def symbol(self, name):
        """The serial numbers are the same in every run of one program."""
        found = re.search(rf"julia_{name}_\d+", self.listing)
        return found[0] if found else name

    def location(self, name):
        return name

    def exact_location(self, name):
        return self.symbol(name)

    def plain(self, text):
        return re.sub(r"\bjulia_(\w+)_\d+\b", r"\1", text)


class ThreadedJulia(Julia):
    """Worker threads compile and run the call graph."""

    threads = 4

    def top_level(self, how):
        return re.sub(r"(shop_total|later)\(", r"on_a_worker(\1, ", super().top_level(how))


class Numba(Runtime):
    """It makes an object for each function, which also has a copy of all that the function calls.

    Globals are constants to Numba, and in no object.
    """

    program = PROGRAMS / "shop.py"
    spare = "@njit\ndef {name}(count):\n    return count + 1\n"
    call = "{name}({argument})"
    environment = {"NUMBA_DEBUGINFO": "1", "NUMBA_OPT": "0"}
    rbreak_pattern = "^__main__::spare_4[0-9]"

    def command(self):
        return [from_conda("numba") / "bin" / "python", self.source]

    def symbol(self, name):
        """A symbol has tags for the version and the options, which are the same in every run."""
        found = re.search(rf"\b(?<!::)__main__::{name}\[.*\)", self.listing)
        return found[0] if found else name

    def location(self, name):
        """Without -qualified, the name also matches the wrapper through which Python calls."""
        return f"-qualified __main__::{name}"

    def exact_location(self, name):
        return f"__main__::{name}"

    def plain(self, text):
        text = re.sub(r"_ZN8__main__\d+(spare_\d\d)\w+", r"\1", text)
        return re.sub(r"(?<!::)__main__::(\w+)(\[abi:\w+\])+(\(long long\))?", r"\1", text)


class Node(Runtime):
    """It makes an object for each function, and one for each of some 2,000 builtins.

    The builtins' code is inside node's own library. Objects have a symbol and unwind rules, and no
    lines or variables. The rules assume a frame that the function has not yet made at its start.
    """

    program = PROGRAMS / "shop.js"
    spare = "function {name}(count) {{\n  return count + 1;\n}}\n"
    call = "%CompileBaseline({name}); {name}({argument});"
    first_line = None
    has_statements = has_variables = False
    skips_a_caller = True
    spare_prefix = "break -function JS:^spare_3"
    # Stock gdb takes the colons in a symbol for those of file:line, and rbreak cannot quote them.
    left_out = ("rbreak",)
    more_questions = {"info address Builtin:MathHypot": '"Builtin:MathHypot" is at ADDRESS',
                      "info symbol Builtins_MathAtanh": "Builtin:MathAtanh in section"}

    def command(self):
        return [from_conda("nodejs=26") / "bin" / "node", "--gdbjit", "--gdbjit-full",
                "--allow-natives-syntax", self.source]

    def symbol(self, name):
        return f"JS:^{name} {self.source}:{self.declaration(name)}:{len(f'function {name}(')}"

    def location(self, name):
        return f"-function '{self.symbol(name)}'"

    def plain(self, text):
        return re.sub(r"JS:\^(\w+) \S+:\d+:\d+", r"\1", text)


def debian_gdb():
    return "/usr/bin/gdb"


def newest_gdb():
    return from_conda("gdb=18") / "bin" / "gdb"


TestJuliaInDebianGdb = suite(Julia, debian_gdb)
TestJuliaInNewestGdb = suite(Julia, newest_gdb)
TestThreadedJuliaInDebianGdb = suite(ThreadedJulia, debian_gdb)
TestThreadedJuliaInNewestGdb = suite(ThreadedJulia, newest_gdb)
TestNumbaInDebianGdb = suite(Numba, debian_gdb)
TestNumbaInNewestGdb = suite(Numba, newest_gdb)
TestNodeInDebianGdb = suite(Node, debian_gdb)
TestNodeInNewestGdb = suite(Node, newest_gdb)
