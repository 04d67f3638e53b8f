"""Inflated sections are kept for later runs, and never change an answer."""
import fcntl
import functools
import os
import random
import resource
import shutil
import subprocess

import pytest

from support import JITLAMP, run
from tools import elf, large
from tools.answers import ask, lines_of, lookup
from tools.crash.cores import kernel_core
from tools.large import ADDRESSES, LARGE_SECTIONS, Server, meddling
from tools.stack.looks import Target, wait_until

SMALLEST_CACHED = 256 << 10


def symbolize(path, addresses=ADDRESSES, **options):
    result = ask(JITLAMP, "symbolize", "-fe", path, input=lines_of(addresses), **options)
    assert not result.errors
    return result.output


@functools.lru_cache(maxsize=None)
def expected(prefix="f"):
    output = symbolize(large.program("none", prefix))
    assert output.count(f"\n{prefix}") == len(ADDRESSES) - 1 and "?" not in output
    return output


def entries(cache):
    return {path.name.split(".", 1)[1]: path for path in sorted(cache.glob("*"))}


@pytest.fixture
def inflations(tmp_path):
    """Calls a function with an environment, and counts the large sections that it inflates."""
    def count(work):
        log = tmp_path / "inflated"
        log.write_text("")
        work(meddling(INFLATED=log))
        return sum(int(size) >= SMALLEST_CACHED for size in log.read_text().split())
    return count


def check_all(env=None, compression="zlib"):
    assert symbolize(large.program(compression), env=env) == expected()


@pytest.mark.parametrize("compression", ["zlib", "zlib-gnu", "zstd"])
def test_one_address_pays_for_all_the_others(compression, cache, inflations):
    paid = inflations(lambda env: symbolize(large.program(compression), ADDRESSES[:1], env=env))
    assert paid == (0 if compression == "zstd" else len(LARGE_SECTIONS))  # only zlib is counted
    stored = {name: path.stat() for name, path in entries(cache).items()}
    assert sorted(stored) == LARGE_SECTIONS
    assert not any(each.st_mode & 0o077 for each in (cache.stat(), *stored.values()))
    assert inflations(lambda env: check_all(env, compression)) == 0
    assert all(path.stat().st_mtime_ns == stored[name].st_mtime_ns
               for name, path in entries(cache).items())


def test_stack_and_crash_inflate_the_c_library_once(cache, inflations, tmp_path):
    source = "#include <stdio.h>\n#include <stdlib.h>\nint main(int count) { if (count > 1) " \
             'abort(); puts("ready"); fflush(stdout); getchar(); }'
    run("cc", "-g", "-w", "-xc", "-", "-o", tmp_path / "program", input=source)
    core = kernel_core([tmp_path / "program", "abort"], tmp_path / "death")
    with Target(tmp_path / "program") as target:
        target.await_calls()
        for command in (["crash", core], ["stack", target.pid]):
            reports = []
            shutil.rmtree(cache, ignore_errors=True)
            counts = [inflations(lambda env: reports.append(ask(JITLAMP, *command, env=env)))
                      for _ in range(2)]
            assert counts[0] > 0 and counts[1] == 0
            first, second = ([line for line in each.output.splitlines() if ".c:" in line]
                             for each in reports)
            assert first == second and any("libc_start" in line for line in first)


def test_a_package_is_kept_and_a_dwo_file_is_not(cache, tmp_path):
    chance = random.Random(1)
    (tmp_path / "a.c").write_text("int main(void) { return 0; }\n" + "".join(
        f"int v{chance.randbytes(300).hex()};\n" for _ in range(1000)))
    run("clang-19", "-g", "-gz", "-gsplit-dwarf", "a.c", "-o", "program", cwd=tmp_path)
    program = tmp_path / "program"
    main = [elf.symbol(program, "main").address]
    assert symbolize(program, main).startswith("main\n") and not entries(cache)
    run("llvm-dwp-19", "-e", program, "-o", "plain", cwd=tmp_path)
    run("llvm-objcopy-19", "--compress-debug-sections", "plain", "program.dwp", cwd=tmp_path)
    for _ in range(2):
        assert symbolize(program, main).startswith("main\n")
        assert list(entries(cache)) == ["debug_str.dwo"]


def test_an_index_uses_the_entries_and_adds_none(cache, inflations):
    cold = lookup(large.program("zlib"), "f77*")
    entries(cache).pop("index").unlink()
    assert not entries(cache)
    check_all()
    elf.overwrite(entries(cache)["debug_str"], 300_000, b"damage")
    assert inflations(lambda env: ask(JITLAMP, "index", large.program("zlib"), env=env)) == 1
    assert lookup(large.program("zlib"), "f77*") == cold


@pytest.mark.parametrize("section", LARGE_SECTIONS)
def test_a_damaged_entry_changes_no_answer_and_is_rebuilt(section, cache):
    check_all()
    entry = entries(cache)[section]
    whole, before = entry.read_bytes(), entry.stat()
    start = 1 << 16  # of the section's own bytes
    flips = [0, 20, 60, 75, start, start + 20, start + 50_001, len(whole) - 30, len(whole) - 1]
    for version in (b"", whole[:-1], whole + b"\0", whole[:start] + bytes(len(whole) - start),
                    *(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1:] for at in flips)):
        entry.write_bytes(version)
        os.utime(entry, ns=(before.st_atime_ns, before.st_mtime_ns))
        check_all()
        assert entry.read_bytes() == whole


def test_only_the_blocks_that_are_read_are_checked(cache, inflations):
    check_all()
    elf.overwrite(entries(cache)["debug_str"], 300_000, b"damage")
    assert inflations(lambda env: symbolize(large.program("zlib"), ADDRESSES[:9], env=env)) == 0
    assert inflations(check_all) == 1


def test_a_file_rewritten_in_place_with_its_old_size_and_time_is_inflated_again(cache, tmp_path):
    path = tmp_path / "program"
    for prefix in "fg":
        path.write_bytes(large.program("zlib", prefix).read_bytes().ljust(1 << 20, b"\0"))
        os.utime(path, (1, 1))
        assert symbolize(path) == expected(prefix)
        assert sorted(entries(cache)) == LARGE_SECTIONS


def test_an_entry_that_others_could_have_written_is_not_read(cache, inflations):
    check_all()
    entries(cache)["debug_str"].chmod(0o666)
    assert [inflations(check_all) for _ in range(2)] == [1, 0]


def test_the_entries_are_made_while_the_input_stays_open(cache, inflations):
    with Server(JITLAMP, "symbolize", "-fe", large.program("zlib")) as server:
        assert expected().startswith(server.ask(hex(ADDRESSES[0])))
        wait_until(lambda: sorted(entries(cache)) == LARGE_SECTIONS, "the entries")
        server.kill()
    assert inflations(check_all) == 0


def test_runs_that_are_all_killed_finish_the_entries_between_them(cache, inflations):
    """No run lives for as many writes as .debug_info takes."""
    statuses = [subprocess.run([JITLAMP, "symbolize", "-e", large.program("zlib"), "0"],
                               env={**os.environ, **meddling(WRITES=2, KILLED=1)},
                               stdout=subprocess.DEVNULL).returncode for _ in range(30)]
    assert statuses[0] == -9 and statuses[-1] == 0
    assert sorted(entries(cache)) == LARGE_SECTIONS and inflations(check_all) == 0


def test_runs_may_race(cache, inflations):
    servers = [Server(JITLAMP, "symbolize", "-fe", large.program("zlib")) for _ in range(6)]
    for server in servers:
        assert server.communicate(lines_of(ADDRESSES)) == (expected(), "")
    assert sorted(entries(cache)) == LARGE_SECTIONS and inflations(check_all) == 0


def test_an_entry_that_another_run_is_writing_is_left_to_it(cache):
    check_all()
    entry = entries(cache)["debug_info"]
    entry.unlink()
    with open(os.open(f"{entry}.draft", os.O_CREAT | os.O_RDWR, 0o600), "w") as draft:
        fcntl.flock(draft, fcntl.LOCK_EX)
        check_all()
        assert not entry.exists() and not os.path.getsize(f"{entry}.draft")


def test_a_cache_that_cannot_be_written_costs_only_speed(cache, tmp_path):
    (tmp_path / "file").touch()
    check_all({"XDG_CACHE_HOME": str(tmp_path / "file")})
    check_all({"XDG_CACHE_HOME": "", "HOME": ""})
    check_all(meddling(WRITES=0))
    assert symbolize(large.program("zlib"), preexec_fn=lambda: resource.setrlimit(
        resource.RLIMIT_FSIZE, (1000, 1000))) == expected()
    assert not entries(cache)


def test_old_entries_and_drafts_make_room(cache):
    cache.mkdir()
    for name in (f"jitlamp-{1:016}.debug_info", f"jitlamp-{2:016}.debug_info.draft"):
        with open(cache / name, "w") as file:
            file.truncate(3 << 30)
    check_all()
    assert sum(path.stat().st_size for path in cache.iterdir()) < 1 << 30
