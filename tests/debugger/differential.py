"""Runs one script of commands under stock gdb and under `jitlamp gdb`, on any runtime.

Every runtime runs the same program, written in its own language. shop_total calls shop_goods and
shop_postage, which call shop_tax and shop_price. `later` calls shop_total, and `interlude` calls
`halt`, which pauses with a signal, waits or crashes. The calls from the top level are in `calls`.
The spare functions make the list of objects long, and each question is about a different one, so
that no answer can come from an object that an earlier question has loaded.

A session is one run of gdb, and a list of checks. Each check is a test: the two debuggers must
agree, and their answer must hold what the program's source says. Where stock gdb is known to be
wrong, only the second is asked of ours.
"""
import contextlib
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, NamedTuple

import pytest

from debugger.drive import COMPLAINTS, GDB, MARK, OUR_GDB, STOCK_GDB, Output
from support import run

SPARES = [f"spare_{number}" for number in range(10, 46)]
# How often one call of shop_total runs each function.
GRAPH = {"shop_price": 3, "shop_tax": 2, "shop_goods": 1, "shop_postage": 1, "shop_total": 1}
FUNCTIONS = [*GRAPH, "later", "halt", "interlude", *SPARES]


def calls(how):
    """The program's top level. `how` is PAUSE or WAIT."""
    return [*((name, 0) for name in SPARES), ("shop_total", 1), ("interlude", how),
            ("shop_total", 2), ("later", 3), ("interlude", "CRASH")]


class Target(NamedTuple):
    arguments: list  # gdb's arguments that name the program, the process or the core
    start: list  # the commands that make it run


def send(process, text):
    """A gdb command that writes a line to a process's standard input."""
    line = f"{text}\n".encode()
    return f"python _ = open('/proc/{process.pid}/fd/0', 'wb', 0).write({line!r})"


def read_until(process, text):
    """Returns the first line of a process's output that has this text."""
    earlier = ""
    while text not in (line := process.stdout.readline()):
        assert line, f"{process.args[0]} ended:\n{earlier}"
        earlier += line
    return line


@contextlib.contextmanager
def started(*command, stop=subprocess.Popen.kill, **options):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, bufsize=1, **options) as process:
        try:
            yield process
        finally:
            stop(process)


class Runtime:
    """The description of a runtime. The defaults suit one with complete debug information."""

    program: Path  # the functions other than the spare ones
    spare: str  # the definition of a spare function called {name}
    call: str  # a statement at the top level, from {name} and {argument}
    environment = {}
    # What is set too when `jitlamp gdb` is not the one that starts the runtime.
    listener_environment = {}
    # How far below a function's name its first line with code is, or None if objects have no lines.
    first_line = 1
    has_statements = True  # whether each statement has a line of its own
    steps_into_calls = True  # whether stock gdb's `step` finds its way to the callee
    has_variables = True
    has_global = False  # whether `ledger` is in the debug information
    has_callers = True  # whether a call in the program is a frame on the machine's stack
    skips_a_caller = False  # whether the unwind rules are wrong at a function's first instruction
    knows_plain_names = True  # whether stock gdb understands `location`
    announces_early = False  # whether an object can be announced before its code is in place
    left_out = ()  # the checks to which stock gdb has no answer
    more_questions = {}  # commands for this runtime alone, and patterns for their answers
    spare_pattern = "spare_2[0-9]"  # a regular expression for spare_20 to spare_29
    rbreak_pattern = "spare_4[0-9]"  # the same for spare_40 and those after it
    spare_prefix = "break spare_3"  # a command that completes to spare_30 to spare_39

    def __init__(self, folder):
        self.folder = folder
        self.source = folder / self.program.name.removesuffix(".in")
        self.definitions = "\n".join(
            [self.program.read_text(), *(self.spare.format(name=name) for name in SPARES)])
        self.listing = ""  # stock gdb's list of the spare functions

    def command(self):
        raise NotImplementedError

    def top_level(self, how):
        return "".join(self.call.format(name=name, argument=argument) + "\n"
                       for name, argument in calls(how))

    def prepare(self, how):
        """Writes the program, and returns the command that runs it."""
        self.source.write_text(self.definitions + "\n" + self.top_level(how))
        return self.command()

    @contextlib.contextmanager
    def fresh(self):
        """The program before it has compiled anything."""
        yield Target(["--args", *self.prepare("PAUSE")], ["run"])

    @contextlib.contextmanager
    def waiting(self):
        """The program as it waits in `halt`, with no debugger."""
        settings = (f"{name}={value}" for name, value
                    in {**self.environment, **self.listener_environment}.items())
        with started("env", *settings, *self.prepare("WAIT"), cwd=self.folder) as process:
            read_until(process, "waiting")
            yield Target(["-p", process.pid], [send(process, ""), "continue"])

    def executable(self):
        return self.command()[0]

    def symbol(self, name):
        """The name that the runtime gives a function."""
        return name

    def location(self, name):
        """What a user types after `break`."""
        return self.symbol(name)

    def exact_location(self, name):
        """The same in a form that stock gdb understands, for a spare function."""
        return self.location(name)

    def plain(self, text):
        """Replaces the runtime's names in gdb's output with the program's."""
        return text

    def declaration(self, name):
        lines = self.definitions.splitlines()
        return next(number for number, line in enumerate(lines, 1)
                    if re.match(rf"\S.* {name}\(", line))

    def line(self, name, statement=0):
        return self.declaration(name) + self.first_line + statement

    def source_location(self, name, statement=0):
        if self.first_line is None:
            return self.location(name)
        return f"{self.source.name}:{self.line(name, statement)}"


# Each of these takes an answer from gdb's output.

def frames(text):
    """The frames of backtraces, as "function" or "function file:line"."""
    found = []
    for line in re.findall(r"(?m)^#\d+ +(?:ADDRESS in )?(.*)", text):
        source = re.search(r" at \S*?([^/ ]+:\d+)$", line)
        found.append(line.split(" (")[0] + (f" {source[1]}" if source else ""))
    return found


def own_frames(text):
    return [frame for frame in frames(text) if frame.split()[0] in FUNCTIONS]


def lines_of(text):
    """Stock gdb repeats a line for each object of a source file, in the order of their loading."""
    return sorted({" ".join(line.split()) for line in text.splitlines()} - {""})


def matches(pattern):
    return lambda text: re.findall(pattern, text)


def hit_counts(text):
    return [f"{name} {(re.findall(r'already hit ([0-9]+)', entry) or [0])[0]}"
            for name, entry in re.findall(r"(?s)<<(\w+)(.*?)>>", text)]


class Check(NamedTuple):
    name: str  # empty for commands that only lead up to a check
    commands: list
    read: Callable = lines_of
    expected: str = ""  # a pattern to be found in the answer, with its items on lines of their own
    stock_is_right: bool = True


def do(*commands):
    return Check("", list(commands))


def exactly(items):
    return r"\A" + re.escape("\n".join(items)) + r"\Z"


def stack(runtime, *functions):
    """A pattern for these frames, of which shop_goods alone is past its first call."""
    patterns = []
    for name in functions if runtime.has_callers else functions[:1]:
        if runtime.first_line is None:
            patterns.append(name)
        else:
            is_known = patterns or not runtime.has_statements
            statement = int(runtime.has_statements and name == "shop_goods")
            line = runtime.line(name, statement) if is_known else r"\d+"
            patterns.append(f"{name} {runtime.source.name}:{line}")
    return "(?ms)" + ".*".join(f"^{pattern}$" for pattern in patterns)


def backtrace(runtime, name="backtrace"):
    return Check(name, ["bt"], frames, stack(runtime, "halt", "interlude"))


def narrow_questions(runtime):
    """Questions that each concern one function, which is in no frame."""
    def symbol(number):
        return runtime.symbol(f"spare_{number}")

    yield Check("info address", [f"info address {symbol(10)}"],
                expected=r'Symbol "spare_10" is .*ADDRESS')
    yield Check("info symbol", [f"info symbol '{symbol(11)}'"], expected="spare_11 in section")
    yield Check("disassemble", [f"disassemble '{symbol(12)}'"],
                matches(r"function \w+|<\+\d+>:\s+\w+"), r"function spare_12\n<\+0>:.*\n<\+\d+>")
    yield Check("ptype", [f"ptype '{symbol(13)}'"], expected=r"type = .*\(")
    if runtime.first_line is not None:
        yield Check("info line by line", [f"info line {runtime.source_location('spare_14')}"],
                    expected=rf"Line {runtime.line('spare_14')} of .* address ADDRESS <spare_14\b")
        yield Check("info line by name", [f"info line {runtime.exact_location('spare_15')}"],
                    expected=r"Line \d+ of .* address ADDRESS <spare_15\b")
        yield Check("list", [f"list {runtime.exact_location('spare_16')}"],
                    expected=rf"(?m)^{runtime.declaration('spare_16')} .* spare_16\(")
    if runtime.has_global:
        yield Check("print a global", ["output ledger"], expected=r"sales = \d+, price = 3")
        yield Check("ptype of a type", ["ptype struct shop_ledger"], expected="int price;")
    for command, expected in runtime.more_questions.items():
        yield Check(command, [command], expected=expected)


def broad_questions(runtime):
    """Questions that search every object, and so come last."""
    def each_of(tens):
        return "(?s)" + "".join(rf"(?=.*\bspare_{tens}{digit}\b)" for digit in range(10))

    yield Check("complete", [f"complete {runtime.spare_prefix}"], expected=each_of(3))
    yield Check("info functions", [f"info functions {runtime.spare_pattern}"], expected=each_of(2))


def stepping(runtime):
    """Goes through the second call of shop_total, into functions that no frame has held yet."""
    def move(name, command, function, statement=None):
        line = r"\b" if statement is None else f" .*:{runtime.line(function, statement)}$"
        return Check(name, [command, "bt 3"], frames, rf"(?m)\A{function}{line}")

    def go_to(function):
        return do(f"tbreak {at(function)}", "continue")

    def step_into(function):
        return move(f"step into {function}", "step", function) if runtime.steps_into_calls \
            else go_to(function)

    at = runtime.source_location
    line = "" if runtime.first_line is None else f".* line {runtime.line('shop_total')}"
    yield Check("report of tbreak", [f"tbreak {at('shop_total')}"], expected=f"at ADDRESS{line}")
    yield move("tbreak", "continue", "shop_total")
    if runtime.has_statements:
        yield step_into("shop_goods")
        yield move("until", f"until {at('shop_goods', 1)}", "shop_goods", 1)
        yield step_into("shop_tax")
        if not runtime.steps_into_calls:
            yield move("step", "step", "shop_tax", 1)
        yield move("finish", "finish", "shop_goods")
        yield move("advance", f"advance {at('shop_price')}", "shop_total")
        yield go_to("shop_postage")
        yield move("next", "next", "shop_postage", 1)
    else:
        yield move("advance", f"advance {at('shop_goods')}", "shop_goods")
        # With no next line to stop at, each of these ends somewhere in the runtime's own code.
        for function, commands in (("shop_price", ["step"]), ("shop_tax", ["next"]),
                                   ("shop_postage", ["stepi", "finish"])):
            yield go_to(function)
            yield Check(commands[-1], ["bt 1", *commands, "bt 3"], frames,
                        rf"\A{function}\b.*(\n.+){{3}}")


def breakpoints(runtime, locate, start, is_pending, stock_is_right=True):
    """Puts a breakpoint on every function of the call graph, and runs to the crash."""
    rounds = [1, 2, 3] if is_pending else [2, 3]
    counts = {**{name: count * len(rounds) for name, count in GRAPH.items()}, "later": 1}
    for name in counts:
        yield do(f"break {locate(name)}", f"set ${name} = $bpnum", "ignore $bpnum 1000")
    if runtime.has_variables:
        condition, value = "count == 3", "count"
    else:
        condition = f"++$taxes == {2 * len(rounds) - 1}"
        value = f"++$parcels + {rounds[0] - 1}"
    yield do("set $taxes = 0", "set $parcels = 0", f"tbreak {locate('shop_tax')} if {condition}",
             f'dprintf {locate("shop_postage")},"parcel %d\\n", {value}')

    def check(*fields):
        return Check(*fields, stock_is_right=stock_is_right)

    def parcels(numbers):
        return matches(r"parcel \d+"), exactly(f"parcel {number}" for number in numbers)

    yield check("dprintf", [*start, *["continue"] * is_pending], *parcels(rounds[:-1]))
    callers = ["shop_goods", "shop_total", "later"][runtime.skips_a_caller:]
    yield check("condition", ["bt"], own_frames, stack(runtime, "shop_tax", *callers))
    yield check("dprintf after a stop", ["continue"], *parcels(rounds[-1:]))
    yield backtrace(runtime, "backtrace of the crash")._replace(stock_is_right=stock_is_right)
    reports = [command for name in counts
               for command in (rf"echo <<{name}\n", f"info breakpoints ${name}", r"echo >>\n")]
    yield check("hit counts", reports, hit_counts,
                exactly(f"{name} {count}" for name, count in counts.items()))


# The sessions. `start` is the commands that make the target run.

def pending_by_name(runtime, start):
    # Stock gdb saves the byte under a breakpoint at once, and so corrupts code that arrives later.
    yield from breakpoints(runtime, runtime.location, start, True,
                           runtime.knows_plain_names and not runtime.announces_early)


def pending_by_line(runtime, start):
    # Until a line is compiled, stock gdb moves its breakpoint to the next function that is.
    if runtime.first_line is not None:
        yield from breakpoints(runtime, runtime.source_location, start, True, False)


def set_by_name(runtime, start):
    yield do(*start)
    yield from breakpoints(runtime, runtime.location, ["continue"], False,
                           runtime.knows_plain_names)


def paused(runtime, start):
    yield do(*start)
    yield backtrace(runtime)
    yield from narrow_questions(runtime)
    yield from stepping(runtime)
    if runtime.has_global:
        yield Check("watch", ["watch ledger.sales", "continue"], matches(r"\w+ value = \d+"),
                    exactly(["Old value = 100", "New value = 134"]))
    yield from broad_questions(runtime)
    yield Check("rbreak", [f"rbreak {runtime.rbreak_pattern}", "info breakpoints"],
                lambda text: sorted(re.findall(r" y +ADDRESS.*?(spare_\d+)", text)),
                "(?s)" + ".*".join(SPARES[30:]))


def attached(runtime, start):
    # The runtime's own frames vary with the moment of attaching.
    yield backtrace(runtime)._replace(read=own_frames)
    yield from narrow_questions(runtime)
    yield from breakpoints(runtime, runtime.source_location, start, False)
    yield from broad_questions(runtime)


def core(runtime, _start):
    yield backtrace(runtime)
    yield from narrow_questions(runtime)
    yield from broad_questions(runtime)


SESSIONS = [pending_by_name, pending_by_line, set_by_name, paused, attached, core]


def checks_of(session, runtime, start=()):
    return [check for check in session(runtime, start) if check.name not in runtime.left_out]


class Comparison:
    """One runtime under one version of gdb. Each session runs once, when a test first needs it."""

    def __init__(self, runtime, gdb):
        self.runtime, self.gdb = runtime, gdb
        self.outputs = {}
        self.core = runtime.folder / "core"
        with runtime.fresh() as target:
            runtime.listing = self._run(STOCK_GDB, target, [
                *target.start, "continue", "info functions spare_", f"gcore {self.core}",
                "maint info jit"])
        objects = re.findall(r"(?m)^0x\w+ +0x\w+ +\d+ *$", runtime.listing)
        assert len(objects) > 32, runtime.listing

    def _run(self, debugger, target, commands):
        command = debugger.command(*commands)
        environment = {**self.runtime.environment, "JITLAMP_GDB": str(self.gdb)}
        if not debugger.is_ours:
            command[0] = self.gdb
            environment.update(self.runtime.listener_environment)
        return run(*command, *target.arguments, status=None, env=environment,
                   cwd=self.runtime.folder, timeout=300)

    def _target(self, session):
        if session is core:
            return contextlib.nullcontext(Target([self.runtime.executable(), self.core], []))
        return self.runtime.waiting() if session is attached else self.runtime.fresh()

    def _run_session(self, session, debugger, target):
        checks = checks_of(session, self.runtime, target.start)
        text = self._run(debugger, target, [
            *(command for check in checks for command in (MARK, *check.commands)), MARK])
        text = re.sub(r"(in section \S+) of (<in-memory|.*jitlamp).*", r"\1 of OBJECT", text)
        return Output(re.sub(r"0x[0-9a-f]+", "ADDRESS", self.runtime.plain(text)))

    def output(self, session, debugger):
        """What a debugger printed in a session, with a part for each check after the first part."""
        if session not in self.outputs:
            self.outputs[session] = {}
            needs_stock = any(check.name and check.stock_is_right
                              for check in checks_of(session, self.runtime))
            with contextlib.ExitStack() as cleanup, ThreadPoolExecutor() as pool:
                # Both sides use one source file, so it is written before either of them starts.
                targets = {each: cleanup.enter_context(self._target(session))
                           for each in [OUR_GDB, STOCK_GDB][:1 + needs_stock]}
                for each, target in targets.items():
                    self.outputs[session][each] = pool.submit(
                        self._run_session, session, each, target)
        assert self.outputs[session], "gdb could not start in an earlier test"
        return self.outputs[session][debugger].result()

    def verify(self, session, name):
        if name == QUIET:
            output = self.output(session, OUR_GDB)
            allowed = "jitlamp: loading the core's.*|Unable to read JIT descriptor"
            complaint = COMPLAINTS.search(re.sub(allowed if session is core else "$^", "", output))
            assert not complaint, output
            return
        number, check = next(pair for pair in enumerate(checks_of(session, self.runtime), 1)
                             if pair[1].name == name)
        answers = []
        for debugger in [STOCK_GDB, OUR_GDB] if check.stock_is_right else [OUR_GDB]:
            output = self.output(session, debugger)
            assert number + 1 < len(output.parts), f"{debugger} ended early:\n{output}"
            print(f"{debugger} printed:{output.parts[number]}")
            answers.append(check.read(output.parts[number]))
            assert re.search(check.expected, "\n".join(answers[-1])), f"{debugger} is wrong"
        assert answers[-1] == answers[0]


QUIET = "no complaints"


def cases(runtime_class):
    """The sessions and checks of a runtime, as the parameters of a test."""
    runtime = runtime_class(Path())
    for session in SESSIONS:
        if names := [check.name for check in checks_of(session, runtime) if check.name]:
            for name in *names, QUIET:
                yield pytest.param(session, name, id=f"{session.__name__}-{name}".replace(" ", "_"))


def suite(runtime_class, find_gdb=lambda: GDB):
    """Returns a class that holds every test of a runtime."""
    class Suite:
        @pytest.fixture(scope="class")
        def comparison(self):
            # pytest would keep its own temporary folder, and the core in it is large.
            with tempfile.TemporaryDirectory() as folder:
                yield Comparison(runtime_class(Path(folder).resolve()), find_gdb())

        @pytest.mark.parametrize("session, check", list(cases(runtime_class)))
        def test(self, comparison, session, check):
            comparison.verify(session, check)

    return Suite
