"""The instructions that disabled sites cost, counted by callgrind. The tests use this too."""
import re
import subprocess
import tempfile
from functools import lru_cache
from pathlib import Path
from typing import Dict

from measure import Command, measure, verdict

SOURCES = Path(__file__).resolve().parent / "trace"
INCLUDE = SOURCES.parent.parent / "include"
COMPILERS = ("gcc", "clang-19")
OURS = ("LATCHED", "CLONED", "WRAPPED")
LABELS = {"FLAG": "a flag test", "USDT": "USDT", "LTTNG": "LTTng", "LATCHED": "JITLAMP_SPAN",
          "CLONED": "JITLAMP_CLONED_SPAN", "WRAPPED": "JITLAMP_WRAPPED_SPAN",
          "FLAG_BUILD": "JITLAMP_SPAN, flag build"}
CALLS = 12_000


def compile_to(program: Path, build: Path, compiler: str, *arguments: object) -> Path:
    program.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run([compiler, "-O2", f"-I{INCLUDE}", f"-I{SOURCES}", "-o", program,
                    *map(str, arguments), build / "libjitlamp.a", "-pthread"], check=True)
    return program


@lru_cache(maxsize=None)
def driver(build: Path, compiler: str, design: str, is_one_file: bool = False) -> Path:
    """`is_one_file` compiles the check with its interpreter. Padding is left out, since the nops
    that a loop runs through would count as a design's."""
    flags = {"LTTNG": ["-llttng-ust"], "FLAG_BUILD": ["-DJITLAMP_TRACE_FLAG_BUILD"]}.get(design, [])
    flags += ["-falign-loops=1"] + (["-falign-jumps=1"] if compiler == "gcc" else [])
    if is_one_file:
        both = build / "trace-costs" / "both.c"
        both.write_text('#include "shapes.c"\n#include "interpreter.c"\n')
    sources = [both] if is_one_file else [SOURCES / "shapes.c", SOURCES / "interpreter.c"]
    return compile_to(build / "trace-costs" / f"{compiler}-{design}-{len(sources)}", build,
                      compiler, f"-DDESIGN_{design}", SOURCES / "driver.c", *sources, *flags)


def instructions(command: Command, only_main: bool = True) -> int:
    """LTTng forks a helper on its first run after a boot, whose count must not be taken."""
    with tempfile.TemporaryDirectory() as directory:
        output = measure(["valgrind", "--tool=callgrind", f"--callgrind-out-file={directory}/out",
                          "--child-silent-after-fork=yes",
                          *(["--toggle-collect=main"] if only_main else []), *command],
                         expect=["Collected"]).output
    return int(re.findall(r"Collected : (\d+)", output)[0])


@lru_cache(maxsize=None)
def per_call(program: Path, shape: str, steps: int = 0) -> float:
    """From two runs, so that what a run costs once drops out."""
    short, long = (instructions([program, shape, str(calls), str(steps)])
                   for calls in (CALLS, 2 * CALLS))
    return (long - short) / CALLS


def extra(build: Path, compiler: str, design: str, shape: str) -> float:
    return round(per_call(driver(build, compiler, design), shape)
                 - per_call(driver(build, compiler, "NONE"), shape), 2)


def interpreter(build: Path, compiler: str, is_one_file: bool) -> Dict[str, float]:
    """Percent more instructions, at the steps between checks where a flag test costs 2%."""
    def cost(design: str, steps: int) -> float:
        return per_call(driver(build, compiler, design, is_one_file), "interpret", steps)

    bare = cost("NONE", 0)
    steps = int(((cost("FLAG", 0) - bare) / 0.02 - bare) / (cost("NONE", 30) - bare) * 30)
    return {design: 100 * (cost(design, steps) / cost("NONE", steps) - 1) for design in LABELS}


def start_up(build: Path, compiler: str, sites: int, files: int = 10) -> int:
    """The whole run of a program whose sites are spread over ten files."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        for file in range(files):
            (directory / f"{file}.c").write_text("#include <jitlamp/trace.h>\n" + "".join(
                f'void f{site}(int n) {{ JITLAMP_EVENT(bench, site{site}, "%d", n); }}\n'
                for site in range(file, sites, files)))
        (directory / "main.c").write_text(
            "#include <jitlamp/trace.h>\nint main(void) { return jitlamp_trace_start_from_env(); }")
        program = compile_to(build / "trace-costs" / f"{compiler}-start", build, compiler,
                             *sorted(directory.glob("*.c")))
    return instructions([program], only_main=False)


def disabled(build: Path) -> None:
    shapes = ("event", "leaf", "sum", "tail", "early")
    titles = ("event", "span: leaf", "pure leaf", "tail call", "early return", "interpreter",
              "in one file")
    print("\nExtra instructions while off, under gcc / clang\n  " + " " * 26
          + "".join(f"{title:>15}" for title in titles))
    percents = [{each: interpreter(build, each, is_one_file) for each in COMPILERS}
                for is_one_file in (False, True)]
    for design, label in LABELS.items():
        cells = [" / ".join(f"{extra(build, each, design, shape):g}" for each in COMPILERS)
                 for shape in shapes]
        cells += [" / ".join(f"{percent[each][design]:.2f}%" for each in COMPILERS)
                  for percent in percents]
        print(f"  {label:26}" + "".join(f"{cell:>15}" for cell in cells), flush=True)
    for title, shape, most in zip(titles, shapes, (1, 1, 1, 2, 2)):
        best = max(min(extra(build, each, design, shape) for design in OURS) for each in COMPILERS)
        print("  " + verdict(f"{title}, in the best form: {best:g}", f"{most}", best <= most))
    for each in COMPILERS:
        both = extra(build, each, "LATCHED", "both")
        print("  " + verdict(f"a span and an event in one function, under {each}: {both:g}", "3",
                             both <= 3))
    for title, percent in zip(titles[-2:], percents):
        best = max(min(percent[each][design] for design in OURS) for each in COMPILERS)
        print("  " + verdict(f"{title}, in the best form: {best:.2f}%", "under 0.4%", best < 0.4))
    for each in COMPILERS:
        one, many = (start_up(build, each, sites) for sites in (1, 5000))
        print("  " + verdict(f"start-up under {each}: {many:,} instructions with 5,000 sites, "
                             f"{one:,} with one", "no more", many <= one))
