"""Recording the test programs, and reading their traces."""
import json
import re
import subprocess

from support import BUILD, JITLAMP, ROOT, run

HERE = ROOT / "tests/tracing"
HOST = BUILD / "tests/tracing/trace_host"
MISHAPS = BUILD / "tests/tracing/libtrace_mishaps.so"
PLUGIN = BUILD / "tests/tracing/libtrace_plugin.so"


def trace(*arguments, **options):
    return run(JITLAMP, "trace", *arguments, **options)


def record(path, *command, options=(), **more):
    return trace("record", "-o", path, *options, "--", *command, **more)


def printed(*arguments):
    """Standard output and standard error."""
    result = subprocess.run([JITLAMP, "trace", "print", *map(str, arguments)], text=True,
                            capture_output=True, check=True, timeout=120)
    return result.stdout, result.stderr


def bare(text):
    """Lines of events, without their times, threads and durations."""
    return [re.sub(r" \((noticed after )?[\d.]+ [num]?s\)$", "", line)
            for line in re.findall(r"(?m)^ *\d+\.\d{9} +\d+ (.*)", text)]


def lines(*arguments):
    return bare(printed(*arguments)[0])


def events(*arguments):
    return [json.loads(line) for line in printed("--json", *arguments)[0].split("\n")[:-1]]


def counts(*arguments):
    return {row["site"]: row["count"] for row in events("--summary", *arguments)}


def check(*paths, status=0):
    """The counts that are not zero."""
    report = json.loads(trace("check", "--json", *paths, status=status))
    return {key: value for key, value in report.items() if value and key != "messages"}


def compile_to(output, compiler, *arguments, library=BUILD / "libjitlamp.a", status=0):
    return run(*compiler.split(), "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include", "-o", output,
               *arguments, *(["-x", "none", library] if library else []), status=status)


JUMP = ["  > vm:outer", "    > vm:inner", "    < vm:inner unwound", "  < vm:outer unwound"]
FORMS = [
    "- vm:ten -1 4000000000 -5 ab z 1.50 0.25 0x10 4 -2", "- vm:strings first abc ab (null)",
    "- linux:errno  First|", "! vm:fails at 7", "> vm:ways 0", "< vm:ways = -1",
    "> vm:ways 1", "  > vm:turn", "  < vm:turn", "< vm:ways = 2.5",
    "> vm:ways 2", "  > vm:turn", "  < vm:turn", "< vm:ways",
    "> gc:wrapped", "  - gc:inside 100% done", "< gc:wrapped",
    "> vm:cloned 2", "  > vm:cloned 1", "  < vm:cloned", "< vm:cloned",
    "> vm:catcher", *JUMP, "  - vm:landed", *JUMP, "  > vm:large", "  < vm:large", *JUMP, *JUMP,
    "< vm:catcher"]
