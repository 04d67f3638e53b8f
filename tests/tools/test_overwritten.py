"""A mapped file that is overwritten during a run gives an error: no signal, and no wrong answer."""
import os
import resource
import shutil
from pathlib import Path

import pytest

from support import BUILD, JITLAMP, ROOT, run
from tools import elf, large
from tools.answers import LLVM_SYMBOLIZER, ask
from tools.crash.cores import kernel_core
from tools.large import ADDRESSES, Server, meddling
from tools.snapshot.hprof import BYTE, java_8
from tools.stack.looks import Target

FIRST, LAST = hex(ADDRESSES[0]), hex(ADDRESSES[-1])
WAYS = pytest.mark.parametrize("way", [{}, {"SCRIBBLE": 1}], ids=["cut short", "rewritten"])


def message(path):
    return f"{path} was overwritten while it was being read"


def check_refusal(victim, way, *arguments):
    result = ask(JITLAMP, *arguments, env=meddling(VICTIM=victim, **way), status=2)
    assert result == ("", f"jitlamp: {message(victim)}\n")


@pytest.fixture
def program(tmp_path):
    return Path(shutil.copy(large.program(), tmp_path / "program"))


@pytest.fixture
def library(tmp_path):
    """Beside it is a program that waits inside it, or aborts there."""
    run("cc", "-g", "-w", "-shared", "-fPIC", "-xc", "-", "-o", "library.so", cwd=tmp_path,
        input="char filler[1 << 20] = {1}; void work(int dies) { if (dies) abort(); "
              'write(1, "ready\\n", 6); getchar(); }')
    run("cc", "-g", "-w", "-xc", "-", "-xnone", tmp_path / "library.so", "-o", tmp_path / "caller",
        input="int main(int count) { work(count > 1); }")
    return tmp_path / "library.so"


@WAYS
@pytest.mark.parametrize("words", [
    f"symbolize -e FILE {LAST}", "index FILE", "lookup FILE f7_*", "index --gdb-index FILE -o OUT",
    "check-unwind FILE", "coverage FILE", "same-code FILE FILE"])
def test_a_program(words, way, program, cache, tmp_path):
    files = {"FILE": program, "OUT": tmp_path / "out"}
    check_refusal(program, way, *(files.get(word, word) for word in words.split()))
    assert not files["OUT"].exists() and not list(cache.glob("*.index"))


@WAYS
def test_an_entry_of_the_cache(way, cache):
    for kind, arguments in (("debug_info", ["symbolize", "-e", large.program("zlib"), LAST]),
                            ("index", ["lookup", large.program("zlib"), "f7_*"])):
        first = ask(JITLAMP, *arguments)
        check_refusal(next(cache.glob(f"*.{kind}")), way, *arguments)
        assert ask(JITLAMP, *arguments) == first


@WAYS
def test_a_heap_dump(way, tmp_path):
    dump = java_8(8)
    dump.array(BYTE, 1 << 20, bytes(1 << 20))
    (tmp_path / "dump").write_bytes(dump.whole())
    check_refusal(tmp_path / "dump", way, "heap", "summary", tmp_path / "dump")


@WAYS
def test_the_files_of_a_crash(way, library, tmp_path):
    core = kernel_core([tmp_path / "caller", "dies"], tmp_path / "death")
    check_refusal(library, way, "crash", core)
    check_refusal(core, way, "crash", core)


def test_a_library_of_a_running_process(library, tmp_path):
    with Target(tmp_path / "caller") as target:
        target.await_calls()
        check_refusal(library, {"SCRIBBLE": 1}, "stack", target.pid)


def copy_shorter(path):
    shutil.copy("/bin/true", path)


def copy_same_size(path):
    shutil.copy(large.program("none", "g"), path)


def copy_keeping_the_time(path):
    before = path.stat()
    elf.overwrite(path, 9, b"\1")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def move_and_cut(path):
    os.truncate(path.rename(f"{path}.old"), 0)


@pytest.mark.parametrize("change", [copy_shorter, copy_same_size, copy_keeping_the_time,
                                    move_and_cut])
@pytest.mark.parametrize("command", [[JITLAMP, "symbolize", "-f"], [LLVM_SYMBOLIZER]])
def test_between_two_requests(command, change, program):
    with Server(*command, "-e", program) as server:
        assert server.ask(FIRST, 3 if command == [LLVM_SYMBOLIZER] else 2).startswith("f0_")
        change(program)
        assert server.communicate(LAST) == ("", f"jitlamp: {message(program)}\n")
        assert server.returncode == 2


def test_a_file_that_is_replaced_by_renaming_still_answers(program, tmp_path):
    with Server(JITLAMP, "symbolize", "-fe", program) as server:
        assert server.ask(FIRST).startswith("f0_")
        program.chmod(0o500)
        os.link(program, tmp_path / "link")
        os.rename(shutil.copy("/bin/true", tmp_path / "new"), program)
        assert server.ask(LAST).startswith(f"f{len(ADDRESSES) - 1}_")


@pytest.mark.parametrize("limit", [32, 1024])
def test_past_the_files_whose_descriptors_are_kept(limit, tmp_path):
    run("cc", "-g", "-c", "-xc", "-", "-o", tmp_path / "0", input="void f(void) {}")
    os.truncate(tmp_path / "0", 1 << 20)
    with Server(LLVM_SYMBOLIZER, preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_NOFILE, (limit, limit))) as server:
        for number in range(1, 200):
            last = shutil.copy(tmp_path / "0", tmp_path / str(number))
            assert server.ask(f"{last} 0", 3).startswith("f\n")
        assert len(os.listdir(f"/proc/{server.pid}/fd")) < 150
        os.truncate(last, 0)
        assert server.communicate(f"{last} 1") == ("", f"jitlamp: {message(last)}\n")


def test_a_request_checks_its_own_dwo_file_and_not_every_one(tmp_path):
    count = 400
    run("clang-19", "-g", "-gsplit-dwarf", "-c", "-xc", "-", "-o", "part.o", cwd=tmp_path,
        input="__attribute__((used)) static void f(void) {}")
    os.truncate(tmp_path / "part.dwo", 1 << 20)
    run("ld", "-e0", *["part.o"] * count, "-o", "program", cwd=tmp_path)
    addresses = [hex(each.address) for each in elf.symbols(tmp_path / "program")
                 if each.name == "f"]
    with Server("strace", "-e", "trace=%%stat,write", "-o", tmp_path / "calls",
                JITLAMP, "symbolize", "-fe", tmp_path / "program") as server:
        assert server.ask("\n".join(addresses), 2 * count).count("f\n") == count
        assert server.ask(addresses[-1]).startswith("f\n")
        os.truncate(tmp_path / "part.dwo", 0)
        assert server.communicate(addresses[-1])[1] == \
            f"jitlamp: {message(tmp_path / 'part.dwo')}\n"
    last_answer = (tmp_path / "calls").read_text().split("write(1,")[-2]
    assert 0 < last_answer.count("\n") < count / 2


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """Gives what it prints. Its own handler of SIGBUS, which it raises last, exits with 7."""
    path = tmp_path_factory.mktemp("host") / "host"
    run("cc", f"-I{ROOT}/include", Path(__file__).with_name("overwritten_host.c"), "-o", path,
        f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-ljitlamp-tools")
    return lambda *arguments: run(path, *arguments, status=7).splitlines()


def test_the_library_needs_no_handler_for_a_change_between_calls(host, program):
    assert host("between", program) == ["ok", "ok", message(program), "done"]


def test_the_library_handles_the_signal_only_when_it_is_asked_to(host, program):
    assert host("unguarded", program) == ["ok"]
    shutil.copy(large.program(), program)
    assert host("guarded", program) == ["ok", "ok", message(program), message(program), "done"]


def test_the_library_rebuilds_an_index_that_is_cut_short(host, program, cache):
    ask(JITLAMP, "index", program)
    opened, name, *rest = host("index", program, next(cache.glob("*.index")))
    assert name.startswith("f7_") and [opened, *rest] == ["ok", "ok", "done"]


def test_the_library_gives_no_frames_from_a_changed_file(host, library, tmp_path):
    core = kernel_core([tmp_path / "caller", "dies"], tmp_path / "death")
    assert host("core", core, library) == ["ok", "whole", "frame", message(library), "done"]
    opened, *_, last, done = host("core", core)
    assert [opened, last, done] == ["ok", message(core), "done"]
