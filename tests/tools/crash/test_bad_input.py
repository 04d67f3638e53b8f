"""Damage costs only what it touches, and the report says where it stopped."""
import os
import random
import re
import shutil
import struct
import subprocess

import pytest

from support import BUILD, JITLAMP, run
from tools.crash.cores import dumped_in, gdb_core, kernel_core, run_to_death
from tools.crash.reports import CHAIN_HOST, HOST, PLAIN_HOST, names, report, text


def segments(core):
    """The type, offset, address and size of each that has bytes."""
    data = core.read_bytes()
    rows = (struct.unpack_from("<I4xQQ8xQ", data, 64 + 56 * index)
            for index in range(struct.unpack_from("<H", data, 56)[0]))
    return [row for row in rows if row[3]]


def test_a_core_that_is_cut_anywhere(tmp_path):
    core = kernel_core([CHAIN_HOST, "add:0:3 thread:1,park call:2,crash"], tmp_path)
    whole = {thread["id"]: thread["frames"] for thread in report(CHAIN_HOST, core)["threads"]}
    cuts = {offset + size // part for _, offset, _, size in segments(core) for part in (2, size)}
    counts = set()
    for size in sorted(cuts | {64, 200}, reverse=True):
        os.truncate(core, size)
        found = report(CHAIN_HOST, core, status=1)
        assert any(f"cut short: it has {size} of" in gap for gap in found["missing"])
        for thread in found["threads"]:
            assert thread["stopped"] or thread["frame_count"] == len(whole[thread["id"]])
            for frame, true in zip(thread["frames"], whole[thread["id"]]):
                assert frame["address"] == true["address"]
                assert frame["function"] in (true["function"], None)
        counts.add(sum(thread["frame_count"] for thread in found["threads"]))
    assert 0 in counts and len(counts) > 3


def test_the_text_says_where_a_cut_core_stops(tmp_path):
    core = kernel_core([HOST, "inlined"], tmp_path)
    os.truncate(core, core.stat().st_size // 2)
    assert re.search(r"(?s)#1 .* fault .*stops here: the stack at 0x\w+ is in the part of the core "
                     r"that is cut off.*What is missing:.*cut short", text(HOST, core, status=1))


@pytest.mark.parametrize("is_cut", [False, True])
def test_a_count_of_segments_that_the_header_cannot_hold(is_cut, tmp_path):
    """The kernel then puts it in a section header, at the very end."""
    core = kernel_core([HOST, "inlined"], tmp_path)
    expected, data = report(HOST, core), bytearray(core.read_bytes())
    count, = struct.unpack_from("<H", data, 56)
    struct.pack_into("<Q", data, 40, len(data))
    struct.pack_into("<HHH", data, 56, 0xffff, 64, 1)
    core.write_bytes(data + (b"" if is_cut else struct.pack("<44xI16x", count)))
    assert report(HOST, core) == expected


def test_gcore_writes_its_notes_last(tmp_path):
    core = gdb_core([HOST, "inlined"], tmp_path)
    os.truncate(core, core.stat().st_size // 2)
    assert re.search(r"(?s)signal is unknown.*notes .* are cut off", text(HOST, core, status=1))


@pytest.mark.parametrize("value, expected, reason", [
    ("0x4141414141414141", [], "return address 0x4141414141414141 is not in code"),
    ("0", ["call_smash"], "stack is damaged")])
def test_a_smashed_stack(value, expected, reason, tmp_path):
    thread, = report(HOST, kernel_core([HOST, "smash", value], tmp_path), status=1)["threads"]
    expected = ["peek", "fault", "smash", "helper", "inner", *expected]
    assert names(thread) == expected and reason in thread["stopped"]


@pytest.mark.parametrize("link, reason", [("8", "after 1 entries: the next, at 0x8, is not mapped"),
                                          ("0", "ends early")])
def test_a_broken_list_is_read_from_its_other_end(link, reason, tmp_path):
    found = report(HOST, kernel_core([HOST, "list", link], tmp_path), status=1)
    assert reason in found["missing"][0] and "outer" in names(found["threads"][0])


@pytest.mark.parametrize("damage, name, reason", [
    ("damage:1", None, "is not an ELF file"), ("damage:2", None, "is cut short"),
    ("damage:3", None, "is not mapped"), ("damage:4", None, "claims more bytes"),
    ("loop_list", "f1", "has come before")])
def test_a_damaged_object_costs_its_own_name(damage, name, reason, tmp_path):
    does = f"add:0 {damage} add:1 add:2" if name is None else f"add:0:3 {damage}"
    found = report(PLAIN_HOST, kernel_core([PLAIN_HOST, f"{does} call:0,1,2,crash"], tmp_path),
                   status=1)
    assert names(found["threads"][0])[1:4] == ["f2", name, "f0"]
    assert reason in found["missing"][0] and "main" in names(found["threads"][0])


def crashed_with_rules(directory, rules, section=".eh_frame"):
    """The rules are those of `middle`, which `main` calls and which calls `fault`."""
    (directory / "a.c").write_text(f"""
        __asm__(".cfi_sections {section}; .text; .type middle, @function;"
                "middle: .cfi_startproc; {rules}; push %rax; .cfi_def_cfa_offset 16; call fault;"
                ".cfi_endproc; .size middle, . - middle");
        void middle(void);
        void fault(void) {{ *(volatile int *)8 = 1; }}
        int main(void) {{ middle(); }}""")
    flags = ["-fno-asynchronous-unwind-tables"] if section == ".debug_frame" else []
    run("gcc", "-g", *flags, "a.c", cwd=directory)
    return directory / "a.out", kernel_core([directory / "a.out"], directory)


def ways(program, core):
    frames = report(program, core)["threads"][0]["frames"][:3]
    assert [frame["function"] for frame in frames] == ["fault", "middle", "main"]
    return [frame["unwound_by"] for frame in frames]


@pytest.mark.parametrize("section", [".eh_frame", ".debug_frame"])
@pytest.mark.parametrize("rules, way", [
    (".cfi_undefined 145; .cfi_remember_state; .cfi_offset 17, -800; .cfi_restore_state", "table"),
    (".cfi_undefined 10000000", "derived"),
    ("nop; .cfi_offset 10000000, -8", "derived"),
    ("nop; .rept 1000; .cfi_remember_state; .endr", "derived")])
def test_a_record_that_would_take_much_memory_is_not_run(rules, way, section, tmp_path):
    assert ways(*crashed_with_rules(tmp_path, rules, section)) == ["table", way, "table"]


@pytest.mark.parametrize("field", [0, 4])
def test_a_damaged_index_of_records_costs_nothing(field, tmp_path):
    program, core = crashed_with_rules(tmp_path, "nop")
    offset = int(re.search(r"GNU_EH_FRAME +(\w+)", run("readelf", "-lW", program))[1], 16)
    data = bytearray(program.read_bytes())
    for number in range(struct.unpack_from("<I", data, offset + 8)[0]):
        struct.pack_into("<i", data, offset + 12 + 8 * number + field, -number)
    program.write_bytes(data)
    assert ways(program, core) == ["table"] * 3


def test_a_crash_at_each_change_that_an_add_makes(tmp_path):
    output = run_to_death([HOST, "add", "2000"], tmp_path)
    inside = 0
    for directory in tmp_path.iterdir():
        found = names(report(HOST, dumped_in(directory, output))["threads"][0])
        assert found[-5:] == ["add_one_more", "helper", "outer", "crash_at_each_step_of_an_add",
                              "main"]
        inside += "jitlamp_jit_add" in found
    assert inside > 16, output


@pytest.mark.parametrize("dump", [kernel_core, gdb_core])
def test_another_program_is_refused(dump, tmp_path):
    core = dump([HOST, "inlined"], tmp_path)
    ids = [re.search(r"Build ID: (\w+)", run("readelf", "-n", file))[1]
           for file in (CHAIN_HOST, HOST)]
    assert text(CHAIN_HOST, core, status=2) == (
        f"jitlamp: {CHAIN_HOST} does not match the core: its build id is {ids[0]}, and the core "
        f"has {ids[1]}\n")


def test_a_library_that_has_changed_is_not_believed(tmp_path):
    library, host = tmp_path / "lib/libjitlamp.so.1", f"{CHAIN_HOST}_shared"
    library.parent.mkdir()
    shutil.copy(BUILD / library.name, library)
    core = kernel_core([host, "add:0 call:0,crash"], tmp_path, {"LD_PRELOAD": str(library)})
    assert "f0" in names(report(host, core)["threads"][0])
    root = tmp_path / "root"
    for path in map(os.path.realpath, [library, *re.findall(r"/\S+", run("ldd", host))]):
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    shutil.copy(BUILD / "libjitlamp-derive.so", library)
    found = report(host, core, status=1)
    assert "f0" not in names(found["threads"][0])
    assert f"{library} does not match the core" in found["missing"][0]
    assert "f0" in names(report(host, core, "--sysroot", root)["threads"][0])


def test_what_is_no_core(tmp_path):
    core = kernel_core([HOST, "inlined"], tmp_path)
    (tmp_path / "empty").touch()
    (tmp_path / "header").write_bytes(core.read_bytes()[:20])
    for program, other, message in [
            (core, HOST, "name the program first"), (HOST, tmp_path / "empty", "is empty"),
            (HOST, tmp_path / "header", "cut short"), (HOST, __file__, "is not a core"),
            (HOST, tmp_path, "is a directory"), (tmp_path / "absent", core, "cannot open"),
            (HOST, "--last=x", "takes a number"), (HOST, "--json", "is not a core"),
            ("--source", "--json", "takes a core, or a program and its core")]:
        assert message in text(program, other, status=2)


def test_random_damage(tmp_path):
    core = kernel_core([HOST, "handler"], tmp_path)
    data, chance = core.read_bytes(), random.Random(7)
    words = [at for at in range(0, len(data) - 8, 8) if any(data[at:at + 8])]
    for _ in range(40):
        damaged = bytearray(data)
        for at in chance.sample(words, 60):
            damaged[at + chance.randrange(8)] = chance.randrange(256)
        core.write_bytes(damaged)
        result = subprocess.run([JITLAMP, "crash", HOST, core], capture_output=True, timeout=120)
        assert result.returncode in (0, 1, 2)
        assert not re.search(r"[\0-\t\v-\x1f]", (result.stdout + result.stderr).decode())
