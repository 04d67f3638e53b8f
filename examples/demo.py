"""Crashes two JITs inside generated code, and times the way to a backtrace in gdb. Then
stops inside a third and shows its variables, prints a trace, a crash report and a profile of the
first, finds a deadlock in a running program, and finds a hang and a leak in node servers.

Exits 1 if a program does not crash or a backtrace lacks its frames, and 2 for bad input.
"""
import argparse
import os
import re
import resource
import shlex
from dataclasses import dataclass
from pathlib import Path

from demo_crash import show_crash
from demo_hang import show_hang, show_stuck_node
from demo_leak import show_leak
from demo_profile import show_profile
from demo_steps import PATIENCE_SECONDS, fail, run, short

EXAMPLES = Path(__file__).resolve().parent
# The limit is for a program that has been edited to recurse without end.
GDB_ARGUMENTS = ["-nx", "-batch", "-ex", "run", "-ex", "bt -frame-info source-and-location 12"]
# lli copies a whole module for each function that it compiles. Small modules keep that cost from
# hiding the debugger's.
FUNCTIONS_IN_MODULE = 25


@dataclass
class Way:
    """One way to debug a program."""
    label: str
    command: list[str]


def debug(debugger: list[str], program: list[str]) -> list[str]:
    return [*debugger, *GDB_ARGUMENTS, "--args", *program]


def stock_gdb() -> list[str]:
    """The same gdb that `jitlamp gdb` runs."""
    return [os.environ.get("JITLAMP_GDB") or "gdb"]


def crash_alone(source: Path, program: list[str]) -> float:
    outcome = run(program, patience=PATIENCE_SECONDS, errors_only=True)
    if outcome.status > 0 and outcome.output:
        fail(2, f"{short(source)} does not compile or run:", outcome.output)
    if outcome.status >= 0:
        fail(1, f"{short(source)} ran to its end without a crash, so there is no backtrace. "
                "Make it read address 0, or divide by zero.")
    return outcome.seconds


def generated_frames(source: Path, output: str) -> list[str]:
    """gdb's text for each frame that is in `source`, with the line of source that follows it."""
    return re.findall(rf"^#\d+ .* at (?:.*/)?{re.escape(source.name)}:\d+\n(?:\d+\t.*\n)?",
                      output, re.MULTILINE)


def compare(source: Path, program: list[str], ways: list[Way]) -> None:
    """Prints the first way's backtrace, and the time of each. All must name as many frames."""
    alone = crash_alone(source, program)
    times: list[float] = []
    frame_count = 0
    for way in ways:
        print(f"$ {shlex.join(way.command)}", flush=True)
        outcome = run(way.command)
        frames = generated_frames(source, outcome.output)
        if not frames or (times and len(frames) != frame_count):
            fail(1, f"the backtraces lack generated frames, or differ. From {way.label}:",
                 outcome.output)
        if times:
            print(f"  (also names {len(frames)} generated frames)")
        else:
            signal = re.findall(r"^.* received signal .*\n", outcome.output, re.MULTILINE)
            print(*signal[:1], *frames, sep="", flush=True)
        frame_count = len(frames)
        times.append(outcome.seconds)

    print(f"\n  {'no debugger':<34}{alone:6.2f} s")
    for index, (way, seconds) in enumerate(zip(ways, times)):
        ratio = f"  {seconds / times[0]:4.1f}x as long" if index else ""
        print(f"  {way.label:<34}{seconds:6.2f} s{ratio}", flush=True)


def show_toy(build: Path, directory: Path, source: Path, count: int) -> None:
    toy = build / "examples" / "toy"
    if not toy.exists() and os.uname().machine != "x86_64":
        print(f"== The toy JIT is left out: it generates x86-64, and this is {os.uname().machine}")
        return
    print(f"== A JIT that embeds jitlamp: {short(source)} and {count:,} more functions\n")
    filler = directory / "filler.toy"
    filler.write_text("".join(f"fn filler_{index}(x) {{\n    return x + {index};\n}}\n"
                              for index in range(count)))
    files = [short(filler), short(source)]
    program = [short(toy), *files]
    compare(source, program, [
        Way("jitlamp gdb", debug([short(build / "jitlamp"), "gdb"], program)),
        Way("stock gdb, merged objects", debug(stock_gdb(), program)),
        Way("stock gdb, one object a function",
            debug(stock_gdb(), [short(toy), "--announce-each", *files])),
    ])


def show_trace(build: Path, directory: Path, source: Path) -> None:
    toy, trace = build / "examples" / "toy", short(directory / "toy.trace")
    if not toy.exists():
        return
    print("\n== The toy's tracepoints, from rings that outlive its crash\n")
    for arguments in (["record", "-o", trace, "--", short(toy), short(source)], ["print", trace]):
        command = [short(build / "jitlamp"), "trace", *arguments]
        print(f"$ {shlex.join(command)}", flush=True)
        output = run(command).output
    if "> runtime:run" not in output:
        fail(1, "the trace lacks the toy's spans", output)
    print("\n".join(sorted(output.splitlines()[:40], key=lambda line: line.startswith("jitlamp"))))


def write_c_filler(directory: Path, count: int) -> list[Path]:
    """Writes C files in which run_filler() calls `count` functions, by way of one in each file."""
    files = []
    starts = range(0, count, FUNCTIONS_IN_MODULE)
    for start in starts:
        indices = range(start, min(start + FUNCTIONS_IN_MODULE, count))
        lines = [f"long filler_{index}(long x) {{ return x + {index}; }}" for index in indices]
        lines += [f"void run_from_{start}(void) {{",
                  *(f"    filler_{index}(1);" for index in indices), "}"]
        files.append(directory / f"filler_{start}.c")
        files[-1].write_text("\n".join(lines) + "\n")
    lines = [f"void run_from_{start}(void);" for start in starts]
    lines += ["void run_filler(void) {", *(f"    run_from_{start}();" for start in starts), "}"]
    files.append(directory / "filler.c")
    files[-1].write_text("\n".join(lines) + "\n")
    return files


def show_lli(build: Path, directory: Path, source: Path, count: int) -> None:
    print(f"\n== Unmodified lli-19: {short(source)} and {count:,} more functions\n")
    clang = ["clang-19", "-g", "-emit-llvm", "-c"]
    bitcode = directory / "program.bc"
    command = [*clang, short(source), "-o", short(bitcode)]
    print(f"$ {shlex.join(command)}", flush=True)
    outcome = run(command)
    if outcome.status:
        fail(2, f"{short(source)} does not compile:", outcome.output)

    files = write_c_filler(directory, count)
    outcome = run([*clang, *(file.name for file in files)], directory=directory)
    if outcome.status:
        fail(2, "the filler does not compile:", outcome.output)
    modules = directory / "filler.options"
    modules.write_text("".join(f"--extra-module={shlex.quote(short(file.with_suffix('.bc')))}\n"
                               for file in files))

    program = ["lli-19", "--jit-kind=orc-lazy", f"@{short(modules)}", short(bitcode)]
    compare(source, program, [
        Way("jitlamp gdb", debug([short(build / "jitlamp"), "gdb"], program)),
        Way("stock gdb, one object a function", debug(stock_gdb(), program)),
    ])


def show_variables(build: Path) -> None:
    program = build / "examples" / "asmjit-energy"
    if os.uname().machine != "x86_64":
        print("== asmjit's example is left out: it generates x86-64")
        return
    print("\n== Inside optimised code from asmjit: an inlined call, and its variables\n")
    commands = ["set breakpoint pending on", "break energy.src:3", "run", "bt", "info locals"]
    command = [short(build / "jitlamp"), "gdb", "-nx", "-batch",
               *(word for each in commands for word in ("-ex", each)), short(program)]
    print(f"$ {shlex.join(command)}", flush=True)
    output = run(command).output
    shown = re.findall(r"(?m)^(?:The code .* identical.|#[01] .*energy.src:\d+|area = \d+)$",
                       output)
    if len(shown) != 4:
        fail(1, "the code changed, or gdb did not show the frames and the variable", output)
    print("\n".join(shown))


def name_recipes() -> None:
    page = EXAMPLES.parent / "docs" / "recipes.md"
    print("\n== Next: a short recipe for each problem\n")
    titles = re.findall(r"(?m)^## (.*)", page.read_text())
    width = max(map(len, titles))
    for title in titles:
        anchor = re.sub(r"[^\w ]", "", title.lower()).replace(" ", "-")
        print(f"  {title:{width}}  {short(page)}#{anchor}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__,
                                     epilog="Example: %(prog)s build --functions 500")
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("--functions", type=int, metavar="N",
                        help="filler functions in each program (default: 2,000 and 1,000)")
    parser.add_argument("--toy-source", type=Path, default=EXAMPLES / "toy" / "crash.toy",
                        metavar="FILE", help="the toy's program")
    parser.add_argument("--c-source", type=Path, default=EXAMPLES / "lli" / "crash.c",
                        metavar="FILE", help="lli's program")
    parser.add_argument("--directory", type=Path,
                        help="for the generated files, which stay so that the commands can be "
                             "repeated (default: demo, in the build directory)")
    options = parser.parse_args()
    if options.functions is not None and options.functions < 1:
        parser.error("--functions is at least 1")
    if not (options.build / "jitlamp").is_file():
        parser.error(f"{options.build} holds no build of jitlamp: run `make demo`")
    return options


def main() -> None:
    options = parse_options()
    directory = options.directory or options.build / "demo"
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        fail(2, f"cannot make {directory}: {error.strerror}")
    # The crashes are meant, and only one step wants its core.
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    show_toy(options.build, directory, options.toy_source.resolve(), options.functions or 2000)
    show_lli(options.build, directory, options.c_source.resolve(), options.functions or 1000)
    show_variables(options.build)
    show_trace(options.build, directory, options.toy_source.resolve())
    show_crash(options.build, directory, options.toy_source.resolve())
    show_profile(options.build, directory, EXAMPLES / "toy" / "slow.toy")
    show_hang(options.build)
    show_stuck_node(options.build)
    show_leak(options.build, directory)
    name_recipes()


if __name__ == "__main__":
    main()
