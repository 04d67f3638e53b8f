"""Perf maps and jitdumps: what they may hold, and which must never be used."""
import os
import re
import time

import pytest

from support import JITLAMP, run
from tools.generated import logs
from tools.generated.conftest import HOST, Host
from tools.generated.logs import CODE, SLOT, header, load, loads, perf_map
from tools.generated.running import running

ALL = list(logs.FUNCTIONS)
live_and_dead = pytest.mark.parametrize("is_dead", [False, True], ids=["live", "core"])


def write_dump(host, records, padding=0, is_mapped=True):
    host.dump.write_bytes(header(host.id, padding) + records)
    if is_mapped:
        host.order("map", host.dump)


def assert_refused(host, reason):
    assert not any(host.look(1)) and reason in host.missing, host.missing


@live_and_dead
@pytest.mark.parametrize("form, name", [
    ("{:x} {:x} {}\n", "{}"), ("0x{:016X} 0X{:x} {}\r\n", "{}"),
    ("\n {:x}\t{:x}  long A.{}(int, long) \x1b\n", "long A.{}(int, long) \\x1b")])
def test_the_forms_of_a_line(host, is_dead, form, name):
    host.map.write_bytes(perf_map(host.code, form))
    if is_dead:
        host.crash()
    assert host.look(0) == [name.format(each) for each in ALL]


def test_later_lines_win_and_damaged_ones_cost_only_themselves(host):
    code = host.code
    host.map.write_bytes(
        f"{code:x} 100 old\nnonsense\n{'f' * 17} 1 wide\n{'f' * 16} 10 wraps\n".encode()
        + b"\0" * 200_000 + b"\n" + perf_map(code) + f"{code:x} 0 empty\n".encode()
        + f"{code + SLOT + 12:x} 8 over the end of middle\n{code:x} f new\n".encode())
    assert host.look(0) == ["new", "middle", "inner"]


@pytest.mark.parametrize("last, expected", [
    ("{outer:x} f ne", [None, "middle", "inner"]), ("{outer:x} f", ALL),
    ("{before:x} 9 over the start of middle\n", [None, "inner"])])
def test_a_half_written_line_and_code_that_was_replaced(host, last, expected):
    host.map.write_bytes(perf_map(host.code) + last.format(
        outer=host.code, before=host.code + SLOT - 8).encode())
    assert host.look(int(None in expected)) == expected


def test_an_entry_must_lie_in_code(host):
    host.map.write_bytes(perf_map(host.code) + f"{host.code:x} ffffffff everything\n".encode())
    assert not any(host.look(1))


@pytest.mark.parametrize("kind", ["map", "dump"])
def test_a_file_from_before_the_process_is_refused(host, kind):
    host.map.write_bytes(perf_map(host.code)) if kind == "map" else write_dump(
        host, loads(host.code), is_mapped=False)
    assert host.look(0) == ALL
    os.utime(getattr(host, kind), (0, time.time() - 3600))
    assert_refused(host, "before the process started")


@pytest.mark.parametrize("kind", ["map", "dump"])
def test_a_file_from_after_the_core_is_refused(host, kind):
    host.map.write_bytes(perf_map(host.code)) if kind == "map" else write_dump(
        host, loads(host.code))
    host.crash()
    host.process.wait()
    assert host.look(0) == ALL
    os.utime(getattr(host, kind), (0, host.core.stat().st_mtime + 1))
    assert_refused(host, "after the core")
    assert "`cp -p`" in host.missing and "was found" not in host.missing


def test_the_report_says_where_a_missing_file_was_sought(host):
    host.crash()
    assert_refused(host, f"no perf-{host.id}.map or jit-{host.id}.dump was found in /tmp or "
                         "beside the core;")


def test_a_process_that_goes_on_writing_after_gcore(host):
    host.map.write_bytes(perf_map(host.code))
    run("gcore", "-o", host.directory / "gcore", host.id)
    host.core = host.directory / f"gcore.{host.id}"
    with host.map.open("a") as file:
        file.write(f"{host.code:x} f later\n")
    os.utime(host.map, (0, host.core.stat().st_mtime + 1))
    assert host.look(1) == [None, "middle", "inner"]


def test_the_files_of_the_program_before_exec_are_refused(host):
    host.map.write_bytes(perf_map(host.code ^ 1 << 40))
    write_dump(host, loads(host.code ^ 1 << 40))
    host.order("hold", host.map)
    host.order("exec", HOST)
    assert_refused(host, "memory that the process does not have")


def test_a_map_from_before_an_exec_is_refused_where_addresses_repeat(tmp_path):
    with running(["setarch", "--addr-no-randomize", HOST], tmp_path) as process:
        host = Host(process, tmp_path)
        host.order("exec", HOST)  # so that the next two have the same environment
        code = host.code
        host.map.write_bytes(perf_map(code))
        host.order("exec", HOST)
        assert host.code == code
        assert_refused(host, "may be from before an exec")
        host.order("hold", host.map)
        assert host.look(0) == ALL


@pytest.mark.parametrize("plant, reason", [
    (os.symlink, "is a link"), (os.link, "is a link"),
    (lambda _, path: os.mkfifo(path), "is not a regular file")], ids=["symbolic", "hard", "FIFO"])
def test_only_a_plain_file_is_used(host, plant, reason):
    real = host.map.with_suffix(".real")
    try:
        real.write_bytes(perf_map(host.code))
        plant(real, host.map)
        assert_refused(host, reason)
    finally:
        real.unlink()


def test_another_users_file_is_refused(host):
    """Only root can give a file away, so for others the core is given away."""
    host.map.write_bytes(perf_map(host.code))
    host.crash()
    if os.getuid():
        own = b"".join(each.to_bytes(4, "little") for each in (os.getuid(), os.getgid(), host.id))
        host.core.write_bytes(host.core.read_bytes().replace(own, b"\x39\x30\0\0" + own[4:], 1))
    else:
        os.chown(host.map, 12345, 0)
    assert_refused(host, "belongs to user")


def test_a_deleted_map_is_read_through_the_processs_descriptor(host):
    host.map.write_bytes(perf_map(host.code))
    host.order("hold", host.map)
    host.map.unlink()
    assert host.look(0) == ALL


def test_files_beside_a_core_and_under_a_sysroot(host, tmp_path):
    (tmp_path / "root/tmp").mkdir(parents=True)
    (tmp_path / "root/tmp" / host.map.name).write_bytes(perf_map(host.code, "{:x} {:x} {}_too\n"))
    assert "inner_too" in run(JITLAMP, "stack", host.id, "--sysroot", tmp_path / "root",
                              status=None)
    (tmp_path / host.map.name).write_bytes(perf_map(host.code))
    host.crash()
    assert host.look(0) == ALL


@live_and_dead
@pytest.mark.parametrize("padding, shift", [(0, 0), (logs.V8, 64)], ids=["plain", "V8"])
def test_loads_moves_lines_and_tables(host, is_dead, padding, shift):
    code, elsewhere = host.code, host.code + 9 * SLOT
    rows = [(0, 5, b"a.src"), (8, 6, b"b.src"), (logs.AFTER_CALL, 7, b"a.src")]
    write_dump(host, b"".join([
        load(code, "replaced"), load(code, "outer", 1), logs.record(77, b"of a later version"),
        logs.lines(elsewhere, rows, shift), logs.unwinding(), load(elsewhere, "middle", 2),
        logs.move(elsewhere, code + SLOT, 2),
        logs.lines(code + 2 * SLOT, [(0, 9, b"has\0a zero in it")], shift),
        load(code + 2 * SLOT, "inner", 3)]), padding)
    if is_dead:
        host.crash()
    assert host.look(0) == ALL
    assert [(frame["file"], frame["line"], frame["unwound_by"]) for frame in host.frames] == [
        (None, None, "derived"), ("b.src", 6, "table"), (None, None, "derived")]


@pytest.mark.parametrize("last", [
    lambda code: logs.move(code, code + 9 * SLOT, 0),
    lambda code: load(code, "half written")[:-20],
    lambda code: load(code, "other bytes", code=bytes(len(CODE)))],
    ids=["moved", "half written", "other bytes"])
def test_code_that_is_no_longer_the_dumps(host, last):
    write_dump(host, loads(host.code) + last(host.code))
    assert host.look(1) == [None, "middle", "inner"]


@live_and_dead
def test_records_that_the_writer_has_not_flushed(host, is_dead):
    records = loads(host.code)
    write_dump(host, records[:100])
    (host.directory / "buffered").write_bytes(records[100:])
    host.order("buffer", host.dump)
    if is_dead:
        host.crash()
    assert host.look(0) == ALL


@live_and_dead
def test_lines_that_the_writer_has_not_flushed(host, is_dead):
    """A live process may have written the last of them since its stack was read."""
    lines = perf_map(host.code)
    host.map.write_bytes(lines[:-3])
    (host.directory / "buffered").write_bytes(lines[-3:] + f"{host.code:x} f new\n".encode())
    host.order("buffer", host.map)
    if is_dead:
        host.crash()
    assert host.look(int(not is_dead)) == ["new" if is_dead else None, "middle", "inner"]


def test_damage_to_a_dump_costs_only_its_own_names(host):
    code = host.code
    too_long = bytearray(load(code, "outer"))
    too_long[40] = 0xff
    write_dump(host, too_long + load(code + 2 * SLOT, "inner") + bytes(16) + load(code, "lost"))
    host.map.write_bytes(f"{code + SLOT:x} f middle\n".encode())
    assert host.look(1) == [None, "middle", "inner"] and "damaged at offset 0x28" in host.missing


def test_another_processs_dump_is_refused(host):
    host.dump.write_bytes(header(host.id + 1) + loads(host.code))
    assert_refused(host, "another process")


def instructions(host):
    output = run("valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null", JITLAMP, "crash",
                 host.core, "--debug-file-directory", host.directory)
    assert " middle " in output
    return int(re.search(r"Collected : (\d+)", output)[1])


@pytest.mark.parametrize("kind", ["map", "dump"])
def test_time_is_linear_in_the_entries(host, kind):
    host.crash()
    path, costs = getattr(host, kind), []
    for count in (0, 5_000, 50_000):
        addresses = [host.code + SLOT * (at * 7919 % 9973) for at in range(count)]
        path.write_bytes(
            "".join(f"{at:x} f a\n" for at in addresses).encode() + perf_map(host.code)
            if kind == "map" else
            header(host.id) + b"".join(load(at, "a") for at in addresses) + loads(host.code))
        os.utime(path, (0, 0))
        costs.append(instructions(host))
    assert costs[2] - costs[0] < 13 * (costs[1] - costs[0])
