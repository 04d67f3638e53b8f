"""`jitlamp index --addresses`: who uses the table, and what becomes of a stale or damaged one."""
import fcntl
import os
import re
import resource
import shutil

import pytest

from listeners.test_events import HOST as TRACED_HOST
from support import JITLAMP, run
from tools import elf, handmade, matrix
from tools.answers import ADDR2LINE, LLVM_SYMBOLIZER, ask
from tools.crash.cores import kernel_core
from tools.handmade import BASE, function, unit
from tools.stack.looks import Target
from tools.tables import NO_CACHE, answers, compare, index, rebuilt, tabulate, trusted
from tracing.drive import record

WAITING = """#include <stdio.h>
#include <stdlib.h>
static inline void wait_or_die(int count) { if (count > 1) abort(); puts("ready"); fflush(0);
    getchar(); }
int main(int count, char **words) { wait_or_die(count); return !words; }
"""


def copy_of(case, tmp_path):
    shutil.copytree(matrix.program(case).parent, tmp_path / case)
    return tmp_path / case / "program"


def many_units(path, count, prefix="f"):
    return handmade.assemble(path, count, "".join(
        unit(at, 1, function(f"{prefix}{at}", at, 1)) for at in range(count)))


def split_program(directory):
    for name, text in (("a", "int other(void);\nint main(void) { return other(); }"),
                       ("b", "static inline int inner(int n) { return n * *(volatile int *)8; }\n"
                             "int other(void) { return inner(3); }")):
        (directory / f"{name}.c").write_text(text)
    run("gcc", "-g", "-gdwarf-4", "-O2", "-gsplit-dwarf", "-c", "a.c", "b.c", cwd=directory)
    run("gcc", "a.o", "b.o", "-o", "program", cwd=directory)
    return directory / "program"


def check_rebuilt(table, path, *flags, **options):
    """The first run notices a change and builds the table again, and the second trusts it."""
    addresses = elf.code_addresses(path)
    with rebuilt(table):
        found = compare(path, addresses, *flags, **options)
    with trusted(table):
        assert answers(path, addresses, *flags, **options) == found
    return found


def profile(tmp_path, *command):
    """What a command prints, the functions that it calls, and its count of instructions."""
    log = tmp_path / "callgrind"
    result = ask("valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={log}", *command)
    return result.output, log.read_text(), int(re.findall(r"summary: (\d+)", log.read_text())[0])


def test_the_table_is_private_and_serves_any_path_to_its_file(cache, tmp_path):
    program = copy_of("gcc", tmp_path)
    first = index(program)
    table, = cache.iterdir()
    assert first == {"path": str(table), "cached": False, "file_size": table.stat().st_size,
                     "functions": first["functions"]} and first["functions"] > 5
    assert not (table.stat().st_mode | cache.stat().st_mode) & 0o077
    (tmp_path / "link").symlink_to(program)
    for path in ("link", "gcc/../gcc/program"):
        assert index(path, cwd=tmp_path) == {**first, "cached": True}
    assert "already indexed" in ask(JITLAMP, "index", "--addresses", program).output


def test_no_table_is_made_unasked(cache):
    answers(matrix.program("gcc"), [0x1000])
    assert not list(cache.glob("*.addresses"))


@pytest.mark.parametrize("command", [[JITLAMP, "symbolize"], [ADDR2LINE], [LLVM_SYMBOLIZER]],
                         ids=["symbolize", "addr2line", "llvm-symbolizer"])
def test_with_a_table_the_dwarf_is_not_opened(command, tmp_path):
    path = matrix.program("gcc-zlib")
    command = [*command, "-fiCe", path, hex(elf.symbol(path, "main").address)]
    expected, called, _ = profile(tmp_path, *command)
    assert "dwarf_file_open" in called and "first.c" in expected
    tabulate(path)
    found, called, _ = profile(tmp_path, *command)
    assert "dwarf_file_open" not in called and found == expected


def test_a_lookup_does_not_grow_with_the_table_and_building_is_linear(tmp_path):
    costs = []
    for count in (1_500, 15_000):
        path = many_units(tmp_path / f"made{count}", count)
        building = profile(tmp_path, JITLAMP, "index", "--addresses", "--threads=1", path)[2]
        output, _, lookup = profile(tmp_path, JITLAMP, "symbolize", "-fe", path, hex(BASE + 77))
        assert output.startswith("f77\n")
        costs.append((building, lookup))
    assert costs[1][0] < 12 * costs[0][0] and costs[1][1] < 1.2 * costs[0][1]


def test_crash_stack_and_traces_use_the_table(tmp_path):
    program = tmp_path / "program"
    run("cc", "-g", "-O2", "-xc", "-", "-o", program, input=WAITING)
    core = kernel_core([program, "abort"], tmp_path / "death")
    record(tmp_path / "trace", TRACED_HOST, "lifetime")
    with Target(program) as target:
        target.await_calls()
        for path, name, command in ((program, "wait_or_die", ["crash", core]),
                                    (program, "wait_or_die", ["stack", target.pid]),
                                    (TRACED_HOST, "called_back",
                                     ["trace", "print", tmp_path / "trace"])):
            with trusted(tabulate(path)):
                found, expected = (
                    re.findall(r".*[c>]:\d+.*", ask(JITLAMP, *command, env=env).output)
                    for env in ({}, NO_CACHE))
            assert found == expected and name in str(found)


def test_what_the_table_lacks_comes_from_the_dwarf_and_the_symbols():
    path = matrix.program("gcc")
    requests = "".join(f"{kind} {symbol.address:#x}\n" for symbol in elf.symbols(path)
                       for kind in ("CODE", "FRAME", "DATA"))
    table = tabulate(path)
    for command, text in (([LLVM_SYMBOLIZER, f"--obj={path}"], requests),
                          ([JITLAMP, "symbolize", "-fie", path], "main+4\n")):
        with trusted(table):
            found = ask(*command, input=text)
        assert found == ask(*command, input=text, env=NO_CACHE) and "first.c" in found.output


def test_a_file_rewritten_in_place_with_its_old_size_and_time(tmp_path):
    path, other = many_units(tmp_path / "made", 1, "a"), many_units(tmp_path / "mode", 1, "b")
    table, before = tabulate(path), path.stat()
    elf.overwrite(path, 0, other.read_bytes())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert "b0" in check_rebuilt(table, path).output


@pytest.mark.parametrize("case, name", [("gcc-debuglink", "program.debug"),
                                        ("gcc-dwz-alternate", "common.debug"),
                                        ("clang-dwp", "program.dwp")])
def test_a_change_to_another_file_of_the_program(case, name, tmp_path):
    path = copy_of(case, tmp_path)
    table, other = tabulate(path), path.with_name(name)
    assert b"area" in other.read_bytes()
    other.write_bytes(other.read_bytes().replace(b"area", b"zone"))
    assert "zone" in check_rebuilt(table, path, "--functions=short").output


@pytest.mark.parametrize("case, name", [("gcc-dwz-alternate", "common.debug"),
                                        ("clang-dwp", "program.dwp")])
def test_a_file_that_goes_and_comes_back(case, name, tmp_path):
    path = copy_of(case, tmp_path)
    table = tabulate(path)
    path.with_name(name).rename(tmp_path / "away")
    assert name in check_rebuilt(table, path).errors
    (tmp_path / "away").rename(path.with_name(name))
    assert not check_rebuilt(table, path).errors


def test_a_table_does_not_stand_in_for_a_debug_file(tmp_path):
    path, directory = copy_of("gcc-debuglink", tmp_path), tmp_path / "debug"
    addresses, flag = elf.code_addresses(path), f"--debug-file-directory={directory}"
    tabulate(path)
    directory.mkdir()
    path.with_name("program.debug").rename(directory / "program.debug")
    assert "has no debug info" in ask(JITLAMP, "index", "--addresses", path, status=2).errors
    with trusted(tabulate(path, flag)):
        assert "first.c" in compare(path, addresses, flag).output
    assert "cannot find the debug info" in compare(path, addresses).errors


def test_a_missing_split_file_warns_only_of_its_own_addresses(tmp_path):
    path = split_program(tmp_path)
    table, main = tabulate(path), elf.symbol(path, "main").address
    (tmp_path / "b.dwo").rename(tmp_path / "away")
    with trusted(table):  # so a lookup need not look at every split file
        assert not compare(path, [main]).errors
    found = check_rebuilt(table, path)
    assert "b.dwo" in found.errors and "inner" not in found.output
    assert "dwarf_file_open" not in profile(tmp_path, ADDR2LINE, "-e", path, hex(main))[1]
    (tmp_path / "away").rename(tmp_path / "b.dwo")
    found = check_rebuilt(table, path)
    assert not found.errors and "inner" in found.output


def test_a_package_that_comes_under_the_name_of_a_link(tmp_path):
    path, link = split_program(tmp_path), tmp_path / "link"
    link.symlink_to(path)
    table = tabulate(path)
    run("dwp", "-o", "link.dwp", "a.dwo", "b.dwo", cwd=tmp_path)
    package = tmp_path / "link.dwp"
    package.write_bytes(package.read_bytes().replace(b"inner", b"outer"))
    assert "outer" in check_rebuilt(table, link).output


def test_a_damaged_unit_gives_its_warning_only_when_it_is_asked_for(tmp_path):
    path = many_units(tmp_path / "made", 3)
    elf.patch(path, ".debug_info", elf.unit_offsets(path)[2] - 18, b"\x7f" * 4)
    result = ask(JITLAMP, "index", "--addresses", "--json", path)
    assert result.errors.count("skipping") == 1
    with trusted(tabulate(path)):
        assert [bool(compare(path, [BASE + at]).errors) for at in range(3)] == [False, True, False]


def test_debug_info_that_opens_with_warnings_gets_no_table(cache, tmp_path):
    path = many_units(tmp_path / "made", 3)
    tabulate(path)
    elf.patch(path, ".debug_info", elf.unit_offsets(path)[1] + 4, b"\x63")
    assert "version" in compare(path, range(BASE, BASE + 3)).errors
    assert not list(cache.iterdir())
    assert "opens with warnings" in ask(JITLAMP, "index", "--addresses", path, status=2).errors
    assert not list(cache.iterdir())


def test_damage_anywhere_changes_no_answer_and_is_repaired(tmp_path):
    path = split_program(tmp_path)
    addresses = [*elf.code_addresses(path), *(symbol.address for symbol in elf.symbols(path))]
    expected, table = answers(path, addresses), tabulate(path)
    whole = table.read_bytes()
    versions = [b"", whole[:100], whole[:-1], whole + whole, whole[:104].ljust(len(whole), b"\0")]
    versions += [whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1:]
                 for at in range(0, len(whole), 7)]
    repaired = 0
    for version in versions:
        table.write_bytes(version)
        assert answers(path, addresses) == expected
        repaired += table.read_bytes() == whole
    assert repaired > 0.8 * len(versions)  # The rest lies in records that these do not need.


def test_indexing_again_finds_damage_that_no_lookup_has_met(tmp_path):
    path = many_units(tmp_path / "made", 100)
    table = tabulate(path)
    whole = table.read_bytes()
    elf.overwrite(table, whole.index(b"f77"), b"g")
    with trusted(table):
        compare(path, [BASE + 76])
    assert not index(path)["cached"] and table.read_bytes() == whole


def test_a_table_of_another_version_is_rebuilt():
    path = matrix.program("gcc")
    table = tabulate(path)
    table.write_bytes(table.read_bytes().replace(b" addresses ", b" addresses 0", 1))
    check_rebuilt(table, path)


def test_a_table_that_another_run_is_rebuilding_is_left_to_it(tmp_path):
    path = many_units(tmp_path / "made", 1)
    table = tabulate(path)
    many_units(path, 1, "g")
    with open(table) as held, trusted(table):
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "g0" in compare(path, [BASE]).output


def test_a_cache_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    for env, cause in (({"XDG_CACHE_HOME": str(tmp_path / "file")}, str(tmp_path / "file")),
                       (NO_CACHE, "XDG_CACHE_HOME")):
        assert cause in ask(JITLAMP, "index", "--addresses", matrix.program("gcc"), env=env,
                            status=2).errors
        assert "first.c" in ask(JITLAMP, "symbolize", "-e", matrix.program("gcc"), "main",
                                env=env).output


def test_a_table_that_cannot_be_rebuilt_costs_only_speed(tmp_path):
    path = many_units(tmp_path / "made", 1)
    table = tabulate(path)
    many_units(path, 1, "g")
    with trusted(table):
        assert "g0" in compare(path, [BASE], preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_FSIZE, (10, 10))).output


def test_a_table_that_others_could_have_written_is_rebuilt():
    path = matrix.program("gcc")
    table = tabulate(path)
    table.chmod(0o666)
    check_rebuilt(table, path)
    assert not table.stat().st_mode & 0o077


def test_tables_count_towards_the_size_of_the_cache(cache):
    cache.mkdir()
    with open(cache / f"jitlamp-{1:016}.addresses", "w") as file:
        file.truncate(3 << 30)
    assert [tabulate(matrix.program("gcc"))] == list(cache.iterdir())
