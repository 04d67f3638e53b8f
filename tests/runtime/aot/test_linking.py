"""What <jitlamp/aot.h> writes, as checked by linkers, readers, libgcc, gdb and lldb."""
import json
import re

import pytest
from debugger.described import check_each_frame, each_frame, frames
from debugger.drive import MARK, STOCK_GDB, STOCK_LLDB

from support import BUILD, JITLAMP, ROOT, run

COMPILER = BUILD / "tests/runtime/runtime_aot_compiler"
TESTS = ROOT / "tests/runtime"
LINKERS = {"bfd": ["gcc", "-fuse-ld=bfd"], "gold": ["gcc", "-fuse-ld=gold"],
           "lld": ["clang-19", "-fuse-ld=lld"]}
every_linker = pytest.mark.parametrize("linker", LINKERS)
every_debugger = pytest.mark.parametrize("debugger", [STOCK_GDB, STOCK_LLDB], ids=str)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A folder with the program's own objects, and one for each mode of the compiler."""
    folder = tmp_path_factory.mktemp("aot")
    run("gcc", "-c", "-gdwarf-4", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT}/include", f"-I{TESTS}",
        TESTS / "aot/program.c", TESTS / "support/described.c", cwd=folder)
    for mode in ("object", "deferred", "split", "aarch64", "debug_object"):
        run(COMPILER, mode, folder / f"{mode}.o")
    run("objcopy", "--strip-debug", "--remove-section=.eh_frame", "object.o", "bare.o", cwd=folder)
    return folder


def link(made, linker, output, *inputs):
    """Any warning fails the test."""
    assert run(*LINKERS[linker], "-rdynamic", "-Wl,--build-id,--fatal-warnings", "-o", output,
               "program.o", "described.o", *inputs, cwd=made) == ""
    return output


def check_readers(path):
    reports = (run("llvm-dwarfdump-19", "--verify", path) + run("readelf", "-a", "-w", path) +
               run("llvm-dwarfdump-19", "--all", path))
    assert "No errors." in reports
    assert not re.findall(r"(?im)^.*(?:warning|error:|corrupt|<unknown|\bbad ).*$", reports)


def check_debugger(debugger, program):
    output = debugger.run("break stopped", "run", *each_frame(1),
                          "continue", host=program)
    check_each_frame(output.parts[1:])
    assert "done" in output
    return output


def address_of(program, symbol):
    return int(re.search(rf"(?m)^(\w+) [Tt] {symbol}$", run("nm", program))[1], 16)


def test_an_object_is_well_formed(made):
    check_readers(made / "object.o")
    check_readers(made / "aarch64.o")


def test_split_ranges_give_the_same_object_as_whole_ones(made):
    assert (made / "split.o").read_bytes() == (made / "object.o").read_bytes()


@every_linker
@pytest.mark.parametrize("flags", [["-pie"], ["-no-pie"], ["-pie", "-Wl,--gc-sections"]], ids=str)
def test_a_linked_program_runs_and_unwinds(made, linker, flags, tmp_path):
    program = link(made, linker, tmp_path / "program", "object.o", *flags)
    assert re.fullmatch(r"outer enter described_call main .*done\n", run(program))
    assert address_of(program, "enter") % 256 == 0
    assert re.search(r"GNU_STACK.* RW ", run("readelf", "-lW", program))
    check_readers(program)


@every_linker
def test_a_shared_library_exports_all_but_hidden_functions(made, linker, tmp_path):
    library = tmp_path / "libcode.so"
    run(*LINKERS[linker], "-shared", "-Wl,-z,text,--fatal-warnings", "-o", library,
        made / "object.o")
    exported = run("nm", "-D", "--defined-only", "--format=just-symbols", library).split()
    assert {"copy0", "copy2", "outer", "enter"} <= set(exported) and "copy1" not in exported
    assert run(link(made, linker, tmp_path / "program", library)).startswith("outer enter ")


@every_linker
@every_debugger
@pytest.mark.parametrize("inputs", ["object.o", "bare.o debug_object.o"])
def test_debuggers_show_everything(made, linker, debugger, inputs, tmp_path):
    program = link(made, linker, tmp_path / "program", *inputs.split())
    output = check_debugger(debugger, program)
    if inputs == "object.o":
        assert frames(output.parts[1])[3:] == ["Main.enter:30"]
    else:
        check_readers(program)


@every_debugger
def test_deferred_work_is_in_the_object(made, debugger, tmp_path):
    check_debugger(debugger, link(made, "bfd", tmp_path / "program", "deferred.o"))


@pytest.mark.parametrize("linker", ["gold", "lld"])
def test_a_linkers_index_finds_an_inlined_function(made, linker, tmp_path):
    program = link(made, linker, tmp_path / "program", "object.o", "-Wl,--gdb-index")
    output = STOCK_GDB.run("break stopped", "run", MARK, "bt", host=program)
    assert frames(output.parts[1])[:3] == ["notify:22", "triple:4", "outer:12"]


def inlined_at(program, address, *options):
    answer = run("llvm-symbolizer-19", "--output-style=JSON", *options, f"--obj={program}",
                 hex(address))
    return [(frame["FunctionName"], frame["Line"]) for frame in json.loads(answer)[0]["Symbol"]]


def test_an_aarch64_object_links(made, tmp_path):
    library = tmp_path / "libcode.so"
    run("ld.lld-19", "-shared", "--eh-frame-hdr", "--fatal-warnings", "-o", library,
        made / "aarch64.o")
    check_readers(library)
    outer = address_of(library, "outer")
    assert inlined_at(library, outer + 35) == [("notify", 22), ("triple", 4), ("outer", 12)]
    assert f"pc={outer:016x}..{outer + 47:016x}" in run("readelf", "-wf", library)


def separate(made, folder, flag):
    """A stripped program, with its debug file where `folder` is the root of debug files."""
    program = link(made, "bfd", folder / "program", "bare.o", flag)
    first = address_of(program, "copy0")
    run("strip", "--strip-debug", "--wildcard", "-Ncopy*", "-Nouter", program)
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", program))[1]
    text = re.search(r"\.text +PROGBITS +(\w+) \w+ (\w+)", run("readelf", "-SW", program))
    debug_file = folder / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    debug_file.parent.mkdir(parents=True)
    run(COMPILER, "debug_file", debug_file, build_id, *text.groups(), f"{first:x}")
    return program, debug_file, first


@every_debugger
@pytest.mark.parametrize("flag", ["-pie", "-no-pie"])
def test_debuggers_find_a_debug_file_by_build_id(made, debugger, flag, tmp_path):
    program, _, _ = separate(made, tmp_path, flag)
    output = debugger.run(
        (f"set debug-file-directory {tmp_path}",
         f"settings set target.debug-file-search-paths {tmp_path}"),
        (f"file {program}", f"target create {program}"), "break stopped", "run", *each_frame(1),
        host=program)
    check_each_frame(output.parts[1:])


def test_symbolizers_read_a_debug_file(made, tmp_path):
    program, debug_file, first = separate(made, tmp_path, "-pie")
    check_readers(debug_file)
    address = first + 48 * 1999 + 35
    assert inlined_at(program, address, f"--debug-file-directory={tmp_path}") == [
        ("notify", 22), ("triple", 4), ("copy1999", 12)]
    ours = run(JITLAMP, "symbolize", "-f", "-i", "-e", debug_file, hex(address))
    assert re.search(r"(?s)notify.*lib.src:22.*triple.*lib.src:4.*copy1999.*gen.src:12", ours)
