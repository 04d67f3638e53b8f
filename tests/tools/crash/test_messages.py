"""The message of an abort, an uncaught exception or a panic."""
import subprocess

import pytest

from tools import languages
from tools.crash import panics
from tools.crash.causes import NO_DEBUG_FILES, builder, crash, json_from, message, read
from tools.crash.cores import dumped_in, gdb_core, kernel_core, run_to_death
from tools.crash.reports import text

HARDENED = "gcc -O1 -g -w -pthread -fstack-protector-all -D_FORTIFY_SOURCE=2"
PRICE = ("std::runtime_error", "no price for sku-42")
OLDER = ("std::logic_error", "older")
THROWN = {
    "plain": PRICE, "thread": PRICE, "noexcept": PRICE, "handler": PRICE, "nested": PRICE,
    "rethrow": OLDER, "pointer": OLDER,
    "template": ("shop::missing<int>", "a key"),
    "literal": ("literal", "its own"),
    "member": ("member", "a member"),
    "computed": ("computed", None),
    "second-base": ("second_base", "second"),
    "virtual-base": ("virtual_base", "virtual"),
    "no-exception": ("tagged", None),
    "bad-alloc": ("std::bad_alloc", "std::bad_alloc"),
    "int": ("int", "-7"),
    "chars": ("char const*", r"plain \x1b[2J text"),
    "long": ("std::runtime_error", "x" * 2048 + "...")}
LIBCXX = "clang++-19 -O2 -w -nostdinc++ -I/usr/lib/llvm-14/include/c++/v1 -L/usr/lib/llvm-14/lib " \
         "-stdlib=libc++"


@pytest.fixture(scope="module")
def build_c(tmp_path_factory):
    return builder(tmp_path_factory, "faulting.c")


@pytest.fixture(scope="module")
def build_cxx(tmp_path_factory):
    return builder(tmp_path_factory, "throwing.cpp")


@pytest.mark.parametrize("command", [HARDENED, f"{HARDENED} -static"])
@pytest.mark.parametrize("steps", ["assert", "thread assert", "free-twice", "smash", "fortify"])
def test_glibcs_message_is_the_one_that_it_printed(build_c, command, steps, tmp_path):
    program = build_c(command)
    printed = run_to_death([program, *steps.split()], tmp_path).splitlines()[0]
    for options in ([], NO_DEBUG_FILES):
        assert message(read(program, dumped_in(tmp_path), *options), "kind", "text") == (
            "libc", printed)


@pytest.mark.parametrize("command", [HARDENED, f"{HARDENED} -static"])
@pytest.mark.parametrize("steps", ["abort", "write", "aborting write"])
def test_an_old_message_of_glibcs_is_not_the_cause(build_c, command, steps, tmp_path):
    assert not crash([build_c(command), "surviving-abort", "assert", *steps.split()], tmp_path,
                     *NO_DEBUG_FILES)["message"]


@pytest.mark.parametrize("command", ["g++ -O2 -g -w", "g++ -O0 -w -no-pie", "g++ -O2 -w -static",
                                     LIBCXX, f"{LIBCXX} -static"])
def test_an_exception(build_cxx, command, tmp_path):
    def found(way):
        return message(crash([build_cxx(command), way], tmp_path, *NO_DEBUG_FILES), "kind", "type",
                       "text")

    assert {way: found(way) for way in THROWN} == {
        way: ("exception", *thrown) for way, thrown in THROWN.items()}
    assert found("terminate-in-catch") == ("terminate", *OLDER)
    assert found("terminate") == ("terminate", None, None)
    assert found("noexcept-in-catch") in [("terminate", None, None), ("exception", *PRICE)]
    assert found("assert-in-catch")[0] == "libc"
    assert not found("abort-in-catch") and not found("abort")


@pytest.mark.parametrize("command", ["g++ -O2 -w -static -s", "g++ -O2 -w -static-libstdc++ -s",
                                     f"{LIBCXX} -static -s"])
def test_an_exception_in_a_stripped_runtime(build_cxx, command, tmp_path):
    def found(way):
        return message(crash([build_cxx(command), way], tmp_path, *NO_DEBUG_FILES), "type", "text")

    ways = ["plain", "thread", "handler", "pointer", "virtual-base", "literal", "int"]
    assert [found(way) for way in ways] == [THROWN[way] for way in ways]
    assert found("noexcept-in-catch") in [None, PRICE]
    assert not found("abort-in-catch") and not found("abort")


def test_an_exception_in_a_library_that_was_loaded_late(build_cxx, tmp_path):
    """The runtime's thread-local block is then on the heap."""
    library = build_cxx("g++ -O2 -w -shared -fPIC")
    code = f"from ctypes import *; CDLL('{library}').main(2, (c_char_p * 2)(b'', b'plain'))"
    assert message(crash(["/usr/bin/python3", "-X", "faulthandler", "-c", code], tmp_path),
                   "type", "text") == PRICE


@pytest.mark.parametrize("dump", [kernel_core, gdb_core])
def test_the_text(build_c, build_cxx, dump, tmp_path):
    for program, way, line in [
            (build_c(HARDENED), "free-twice", "Message: free(): double free detected in tcache 2"),
            (build_cxx("g++ -O2 -g -w"), "chars",
             r"Uncaught C++ exception of type char const*: plain \x1b[2J text")]:
        assert f"itself\n{line}\n" in text(program, dump([program, way], tmp_path))


@pytest.mark.parametrize("flags", ["-g --edition=2015", "-O --edition=2021"])
def test_a_panic_that_aborts(flags, tmp_path):
    panics.check_aborting_builds("/usr/bin/rustc", flags, tmp_path)


def test_panics_that_unwind(tmp_path):
    program = panics.check_unwinding_build("/usr/bin/rustc", tmp_path)
    for way, words in [("drop", "in a drop"), ("drop-formatted", "in a drop 14")]:
        assert message(crash([program, way], tmp_path), "text", "line") == (words, 4)


def test_a_message_in_a_live_process(build_c):
    """Its handler of SIGABRT hangs."""
    with subprocess.Popen([build_c(HARDENED), "hanging-abort", "assert"], text=True,
                          stderr=subprocess.PIPE) as child:
        try:
            printed = child.stderr.readline().strip()
            looks = (json_from("stack", child.pid, *NO_DEBUG_FILES) for _ in range(500))
            assert next(filter(None, (message(found, "text", "thread") for found in looks))) == (
                printed, child.pid)
        finally:
            child.kill()


GO = """package main
import ("os"; "unsafe")
type failure struct{}
func (failure) Error() string { return "an error" }
//go:noinline
func load(from *[8]int) int { return from[5] }
func main() {
    switch os.Args[1] {
    case "string": panic("no " + os.Args[1])
    case "error": panic(failure{})
    case "number": panic(len(os.Args))
    case "wild": os.Exit(load((*[8]int)(unsafe.Pointer(uintptr(0x12345000)))))
    case "again": defer func() { recover(); panic("again") }()
    }
    os.Exit(load(nil))
}
"""


def test_go_panics(tmp_path):
    program = languages.builder("program.go", GO, "/usr/bin/go build -o program")(tmp_path)
    for how, words, address in [
            ("string", "no string", None), ("error", "an error", None), ("number", None, None),
            ("again", "again", None), ("wild", None, "0x12345028"),
            ("nil", "runtime error: invalid memory address or nil pointer dereference", "0x28")]:
        found = crash([program, how], tmp_path / how, env={"GOTRACEBACK": "crash"})
        assert message(found, "kind", "text") == (None if how == "wild" else ("go panic", words))
        assert (found["original_fault"] or {}).get("address") == address
        assert not found["earlier_signal"]
