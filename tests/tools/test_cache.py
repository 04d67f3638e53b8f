"""`jitlamp index`: its cache is never stale, never trusted when damaged, and bounded."""
import json
import os
import pty
import re
import resource
import shutil
import subprocess

import pytest

from support import JITLAMP, run
from tools import elf, handmade, matrix
from tools.answers import ask, lookup


def index(path, *flags, **options):
    return json.loads(ask(JITLAMP, "index", "--json", path, *flags, **options).output)


def many_units(path, count=3000, prefix="f"):
    return handmade.assemble(path, count, "".join(
        handmade.unit(at, 1, handmade.function(f"{prefix}{at}{'x' * 100}", at, 1))
        for at in range(count)))


def test_the_second_run_takes_the_first_ones_index(cache):
    program = matrix.program("gcc")
    first = index(program)
    assert not first["cached"] and [str(path) for path in cache.iterdir()] == [first["path"]]
    assert index(program.name, cwd=program.parent) == {**first, "cached": True}


@pytest.mark.parametrize("case", ["gcc", "clang-dwp", "gcc-dwz-alternate", "gcc-lto", None])
def test_any_number_of_threads_writes_the_same_file(case, cache, tmp_path):
    path = matrix.program(case) if case else many_units(tmp_path / "made")
    files = set()
    for threads in (1, 2, 7):
        index(path, f"--threads={threads}")
        files.add(next(cache.iterdir()).read_bytes())
        shutil.rmtree(cache)
    assert len(files) == 1


def test_a_file_rewritten_in_place_with_its_old_size_and_time_is_indexed_again(tmp_path):
    path, other = many_units(tmp_path / "made", 1, "a"), many_units(tmp_path / "mode", 1, "b")
    assert lookup(path, "a0*")
    before = path.stat()
    elf.overwrite(path, 0, other.read_bytes())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert lookup(path, "b0*")
    ask(JITLAMP, "lookup", path, "a0*", status=1)


def test_a_split_file_that_comes_or_goes_is_noticed(tmp_path):
    (tmp_path / "a.c").write_text("int main(void) { return 0; }\n")
    run("gcc", "-g", "-gsplit-dwarf", "a.c", "-o", "program", cwd=tmp_path)
    part, = tmp_path.glob("*.dwo")
    for _ in range(2):
        assert lookup(tmp_path / "program", "main")
        part.rename(tmp_path / "away")
        for _ in range(2):  # a cached index repeats its warnings
            assert str(part) in ask(JITLAMP, "lookup", tmp_path / "program", "main",
                                    status=1).errors
        (tmp_path / "away").rename(part)


def test_damage_anywhere_in_the_cache_changes_no_answer(cache):
    program = matrix.program("gcc")
    expected = lookup(program, "*"), lookup(program, "leaf")
    stored, = cache.iterdir()
    whole = stored.read_bytes()
    versions = [b"", whole[:100], whole[:-1], whole[:len(whole) // 2], whole + whole]
    versions += [whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1:]
                 for at in range(4, len(whole), 2048)]
    for version in versions:
        for name, answer in zip(("*", "leaf"), expected):
            stored.write_bytes(version)
            assert lookup(program, name) == answer
    assert not index(program)["cached"] or stored.read_bytes() == whole


def test_with_nowhere_to_cache_a_lookup_still_answers(tmp_path):
    (tmp_path / "file").touch()
    env = {"XDG_CACHE_HOME": str(tmp_path / "file")}
    result = ask(JITLAMP, "lookup", matrix.program("gcc"), "main", env=env)
    assert "first.c" in result.output and "not cached" in result.errors
    assert str(tmp_path) in ask(JITLAMP, "index", matrix.program("gcc"), env=env, status=2).errors


def test_a_limit_on_the_size_of_files_kills_no_command(cache):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (512, 512))

    program = matrix.program("gcc")
    for command in (["lookup", program, "main"], ["index", "--addresses", program]):
        assert "too large" in ask(JITLAMP, *command, preexec_fn=limit, status=2).errors
    assert not list(cache.glob("*"))


def test_the_files_used_longest_ago_make_room(cache):
    cache.mkdir()
    for name, used in ((f"jitlamp-{1:016}.index", 100), (f"jitlamp-{2:016}.index", 200),
                       ("notes", 1), (f"jitlamp-{3:016}.index.1.draft", 1)):
        with open(cache / name, "w") as file:
            file.truncate(3 << 29)
        os.utime(cache / name, (used, used))
    new = os.path.basename(index(matrix.program("gcc"))["path"])
    assert {path.name for path in cache.iterdir()} == {new, f"jitlamp-{2:016}.index", "notes"}


def test_progress_is_drawn_on_a_terminal_and_weighs_split_files(tmp_path):
    assert ask(JITLAMP, "index", matrix.program("gcc")).errors == ""
    (tmp_path / "a.c").write_text(
        "".join(f"int v{at};\n" for at in range(100_000)) + "int main(void) { return 0; }\n")
    run("clang-19", "-g", "-gsplit-dwarf", "a.c", "-o", "program", cwd=tmp_path)
    part, = tmp_path.glob("*.dwo")
    screen, terminal = pty.openpty()
    # The scan may end before the first report.
    for attempt in range(50):
        subprocess.run([JITLAMP, "index", tmp_path / "program"], stderr=terminal, check=True,
                       env={"XDG_CACHE_HOME": f"{tmp_path}/{attempt}"})
        drawn = re.search(rb"indexing: \d+% of ([\d.]+) MB\r\x1b\[K", os.read(screen, 4096))
        if drawn:
            break
    assert float(drawn[1]) == pytest.approx(part.stat().st_size / 1e6, abs=0.1)
