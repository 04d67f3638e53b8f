"""Samples of real runtimes, and of code that is replaced while it is sampled."""
import sys

import pytest

from support import run
from tools.profile import namesakes
from tools.profile.samples import PROGRAMS, REPLACING, WORK, profile, split_commands

FAST = ("--rate", 499)
LANGUAGES = {"C++": "native", "node": "javascript", "Java": "java", "Python": "python",
             "LuaJIT": "lua"}
BRIEF, LASTING = 20_000, 20_000_000  # steps: far shorter and far longer than a tick


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    return split_commands(tmp_path_factory.mktemp("split"))


@pytest.mark.parametrize("runtime", LANGUAGES)
def test_runtimes(commands, runtime):
    found = profile(*FAST, "--", *commands[runtime], 600)
    found.check_split()
    assert {row["language"] for row in found.report["functions"]
            if "heavy" in row["function"]} == {LANGUAGES[runtime]}
    assert sum(stop["time"] for stop in found.report["cut_short"]) < 0.1 * found.report["time"]


def test_anonymous_functions_have_a_row_each(tmp_path):
    namesakes.check_javascript(tmp_path, "node")


@pytest.mark.parametrize("case", [
    ([sys.executable, "a.py"], "a.py", namesakes.PYTHON, "work:3", "work:6"),
    (["lua5.4", "a.lua"], "a.lua", namesakes.LUA, "work:1", "work:2"),
    (["java", "-XX:+UseSerialGC", "-XX:-Inline", "Twins"], "Twins.java", namesakes.JAVA,
     "Twins.work:3", "Twins.work:4"),
    (["./a.out"], "methods.cc", namesakes.METHODS, "work:4", "work:5"),
    (["./a.out"], "lambdas.cc", namesakes.LAMBDAS, "operator():5", "operator():7"),
    (["./a.out"], "generic.cc", namesakes.LAMBDAS.replace("long step", "auto step"),
     "operator()<long int>:5", "operator()<long int>:7")], ids=lambda case: case[1])
def test_functions_that_share_a_name_have_a_row_each(case, tmp_path):
    namesakes.check(tmp_path, *case)


def test_a_stripped_interpreters_time_is_that_of_the_function_that_it_runs():
    found = profile(*FAST, "--", "lua5.4", "-e",
                    "local function work() for _ = 1, 1e4 do local _ = {} end end "
                    "while os.clock() < 0.3 do work() end")
    leaves = {stack[-1] for stack in found.stacks if "work" in stack}
    assert "work" in leaves and "[lua5.4]" not in leaves


def test_a_runtime_whose_heap_grows_faster_than_its_regions_are_listed(commands):
    """The JVM's layout is checked once, as it starts, in memory that it has only just mapped."""
    for _ in range(4):
        found = profile("--rate", 999, "--", *commands["Java"], 1)
        assert found.share(lambda stack: stack == ("[cut short]", "Interpreter")) < 0.04


def callees_of(found, caller, depth):
    return {stack[stack.index(caller) + depth].partition("_")[0] for stack in found.stacks
            if caller in stack[:-depth]}


@pytest.mark.parametrize("steps", [BRIEF, LASTING])
@pytest.mark.parametrize("source", ["list", "map", "buffered", "dump"])
def test_replaced_code_has_the_name_that_it_had(source, steps):
    """Code that lasts for less time than a sample takes may have no name, but never another's."""
    found = profile(*FAST, "--", REPLACING, source, 200, steps)
    for kind in "even", "odd":
        names = callees_of(found, f"call_{kind}", 1)
        assert names <= {kind, "[generated code]"} and (kind in names or steps == BRIEF)
    assert steps == BRIEF or found.share(lambda stack: "[generated code]" in stack) < 0.3


def test_code_with_no_name_has_a_remedy():
    found = profile(*FAST, "--", REPLACING, "none", 200, BRIEF)
    assert any("write a jitdump or a perf map" in warning for warning in found.report["warnings"])
    assert callees_of(found, "call_odd", 1) == {"[generated code]"}


@pytest.mark.parametrize("steps", [10 * BRIEF, LASTING])
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_library_that_takes_the_place_of_another(build_id, steps, tmp_path):
    libraries = [tmp_path / f"{name}.so" for name in ("even_work", "odd__work")]
    for library in libraries:
        run("gcc", "-O2", "-g", "-shared", "-fPIC", f"-Wl,--build-id={build_id}",
            f"-DNAME={library.stem}", "-o", library, PROGRAMS / "library.c")
    found = profile(*FAST, "--", WORK, "libraries", 200, *libraries, steps)
    for caller, own, other in ("call_even", "even", "odd"), ("call_uneven", "odd", "even"):
        names = callees_of(found, caller, 2)
        assert other not in names and (own in names or steps != LASTING)
    assert all(row["function"] in row["module"] for row in found.report["functions"]
               if row["function"].endswith("_work"))


def test_pcres_code_is_not_blamed_on_the_runtime_that_calls_it():
    script = """import ctypes, time
pcre, word, out = ctypes.CDLL("libpcre2-8.so.0"), ctypes.c_size_t, ctypes.c_buffer(8)
pcre.pcre2_compile_8.restype = pcre.pcre2_match_data_create_8.restype = word
code = word(pcre.pcre2_compile_8(b"(a|aa)+$", word(8), 0, out, out, None))
assert not pcre.pcre2_jit_compile_8(code, 1)
data = word(pcre.pcre2_match_data_create_8(2, None))
while time.process_time() < 0.2:
    pcre.pcre2_jit_match_8(code, b"a" * 22 + b"b", word(23), word(0), 0, data, None)"""
    warnings = profile(*FAST, "--", sys.executable, "-c", script).report["warnings"]
    (warning,) = (each for each in warnings if "has no name;" in each)
    assert "libpcre2-8" in warning and "python" not in warning
