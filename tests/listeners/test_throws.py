"""C++ exceptions and backtraces, through libgcc and real generated code."""
import re

import pytest

from support import BUILD, JITLAMP, ROOT, run

HOST = BUILD / "tests/listeners/throw_host"
HERE = ROOT / "tests/listeners"


@pytest.mark.parametrize("mode", ["churn", "reuse", "beside-another-jit", "cancel"])
def test_throws_arrive(mode):
    assert run(HOST, mode) == ""


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    directory = tmp_path_factory.mktemp("objects")
    run("cc", "-c", "-I", ROOT / "include", HERE / "generated.c", HERE / "throw_host.cpp",
        cwd=directory)
    return list(directory.glob("*.o"))


# With a shared libstdc++, the other JIT would register with a copy that throws do not use.
@pytest.mark.parametrize("linking, mode", [
    ("-static", "beside-another-jit"), ("-static-libgcc -static-libstdc++", "beside-another-jit"),
    ("-static-libgcc", "churn")])
def test_everything_passes_in_a_host_with_its_own_copy_of_libgcc(tmp_path, objects, linking, mode):
    run("c++", *objects, BUILD / "libjitlamp.a", *linking.split(), cwd=tmp_path)
    assert run(tmp_path / "a.out", mode) == ""
    assert run(tmp_path / "a.out", "cancel") == ""
    assert "outer at outer.src:3" in run(tmp_path / "a.out", "plain")


def test_an_unwinder_that_would_guess_at_generated_frames_is_refused():
    assert "is not libgcc's" in run(HOST, "plain", env={"LD_PRELOAD": "libunwind.so.8"}, status=2)


def frames(mode):
    return [re.sub(r"^#\d+ +0x\w+ ", "", line) for line in run(HOST, mode).splitlines()]


def native_name(frame):
    path, address = re.fullmatch(r".* in (.*)\+(0x\w+)", frame).groups()
    return run(JITLAMP, "symbolize", "-ifC", "-e", path, address).splitlines()[-2]


def test_a_backtrace_equals_glibcs_and_names_generated_frames():
    first, inner, outer, *rest = frames("plain")
    assert (inner, outer) == (r"in\x0aner at in\x0aner.src:3", "outer at outer.src:3")
    assert "print_both_stacks" in native_name(first)
    assert "main" in map(native_name, rest) and "__libc_start_main in " in rest[-2]


def test_a_handlers_backtrace_starts_at_the_faulting_instruction():
    inner, outer, *rest = frames("crash")
    assert (inner, outer) == (r"in\x0aner at in\x0aner.src:3", "outer at outer.src:3")
    assert "main" in map(native_name, rest)


@pytest.mark.parametrize("mode", ["wild", "null", "data"])
def test_a_call_to_what_is_not_code_keeps_its_callers(mode):
    found = frames(mode)
    assert found[:4] == ["??", "(there is no code at this address)",
                         r"in\x0aner at in\x0aner.src:3", "outer at outer.src:3"]
    assert "main" in map(native_name, found[4:]) and not found[-1].startswith("(")


def test_a_backtrace_says_why_it_stops():
    assert frames("smashed") == ["??", "(there is no code at this address)"]
    assert frames("undescribed")[1:] == ["??", "(this function has no frame rules here)"]
    assert frames("deep")[255:] == ["outer at outer.src:3", "(more frames follow)"]
    assert frames("not-set-up") == [r"in\x0aner at in\x0aner.src:3",
                                    "(JITLAMP_JIT_UNWINDER was never set)"]


def test_a_c_program_gets_the_unwinder_loaded():
    toy = BUILD / "examples/toy"
    assert "libgcc" not in run("readelf", "-d", toy)
    output = run(toy, "--backtrace", ROOT / "examples/toy/crash.toy", status=-11)
    assert re.findall(r"(\w+) at .*crash.toy:(\d+)", output) == [
        ("read_field", "35"), ("price_of", "27"), ("total_price", "19"), ("main", "6")]
