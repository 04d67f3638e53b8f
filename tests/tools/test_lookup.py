"""`jitlamp lookup`: the sources, the symbol table and llvm-symbolizer say what is true."""
import os
import re
import shutil

import pytest

from support import JITLAMP, run
from tools import elf, handmade, matrix, sample
from tools.answers import ask, llvm_frames, lookup

SAMPLES = [case for case in matrix.CASES if case.is_sample]
OTHERS = [case for case in matrix.CASES if not case.is_sample]


@pytest.fixture(scope="module")
def program():
    return matrix.program("gcc")


def source_line(match, prefix=""):
    return f"{os.path.normpath(match[prefix + 'file'])}:{match[prefix + 'line']}"


def names(path, *arguments):
    return {match["name"] for match in lookup(path, *arguments)}


def expected_symbols(case):
    """Kinds, names, and the marks of their lines."""
    yield "function", "first", "first"
    yield "function", "local", "first_local"
    yield "function", "local", "second_local"
    yield "inlined", "leaf", "leaf"
    yield "function", "geometry::(anonymous namespace)::hidden", "hidden"
    yield "function", "geometry::Circle::scale", "scale"
    yield "function", "geometry::Box<int>::grow", "grow"
    yield "inlined", "geometry::Box<int>::area", "area"
    yield "variable", "sink", "sink"
    yield "variable", "local::calls", "calls"
    yield "type", "point_t", "point_t"
    yield "type", "point", "point"
    yield "type", "geometry::Circle::Centre", "Centre"
    yield "type", "geometry::Box<int>", "Box"
    # clang describes no thread's variable on AArch64.
    yield "variable" if "aarch64" in case.name or "endian" in case.name else "thread-local", \
        "per_thread", "per_thread"


@pytest.mark.parametrize("case", [case for case in SAMPLES if "lines-only" not in case.name],
                         ids=str)
def test_every_kind_is_found_at_its_line(case):
    found = {(match["kind"], match["name"], os.path.basename(source_line(match)))
             for match in lookup(case.program, "*") if match["file"]}
    for kind, name, mark in expected_symbols(case):
        # DWARF 2 has no namespaces.
        if case.name != "gcc-2" or "geometry" not in name:
            assert (kind, name, os.path.basename(sample.source_line("", mark))) in found


@pytest.mark.parametrize("case", SAMPLES, ids=str)
def test_addresses_are_the_symbol_tables(case):
    symbols = {(each.name, each.address) for each in elf.symbols(case.unpackaged)}
    if "relocatable" in case.name:
        symbols = {(each.name, each.address) for each in elf.symbols(case.program)}
    checked = 0
    for match in lookup(case.program, "*"):
        name = (match["linkage_name"] or match["name"]).removeprefix("__second_sect_of_")
        if match["kind"] in ("function", "variable") and match["address"] and "::" not in name \
                and not ("lines-only" in case.name and "cpp" in (match["file"] or "cpp")):
            address = int(match["address"], 16)
            # gcc gives a C++ function with internal linkage no linkage name.
            assert any((name == each or name in each.split(".")[0]) and address == at
                       for each, at in symbols), match
            checked += 1
    assert checked or "lines-only" in case.name


# Strict DWARF 2 does not say where a call was.
@pytest.mark.parametrize("case", [case for case in SAMPLES
                                  if "relocatable" not in case.name and case.name != "gcc-2"],
                         ids=str)
def test_inlined_instances_are_those_that_llvm_sees(case):
    stacks = llvm_frames(case.unpackaged, elf.code_addresses(case.program))
    calls = {address: {f"{caller.file}:{caller.line}" for callee, caller in zip(stack, stack[1:])
                       if callee.function in ("leaf", "_ZL4leafi")}
             for address, stack in stacks.items()}
    matches = [match for match in lookup(case.program, "leaf") if match["kind"] == "inlined"]
    assert {source_line(match, "call_") for match in matches} == set().union(*calls.values())
    for match in matches:
        assert source_line(match, "call_") in calls[int(match["address"], 16)]


@pytest.mark.parametrize("case", OTHERS, ids=str)
def test_other_languages(case):
    addresses = {each.address for each in elf.symbols(case.program)
                 if "triple" in each.name.lower()}
    matches = lookup(case.program, "(triple|TRIPLE)$", "--regex")
    assert addresses & {int(match["address"], 16) for match in matches
                        if match["kind"] == "function"}


GROW = {"geometry::Box<int>::grow", "geometry::Box<long int>::grow"}


@pytest.mark.parametrize("name, expected", [
    ("grow", GROW), ("Box::grow", GROW), ("::geometry::Box::grow", GROW),
    ("geometry :: Box< long int >::grow", {"geometry::Box<long int>::grow"}),
    ("_ZN8geometry3BoxIiE4growEi", {"geometry::Box<int>::grow"}),
    ("geometry::hidden", {"geometry::(anonymous namespace)::hidden"}),
    ("Box::g*", GROW), ("::geometry::Box::g?ow", GROW),
    ("Circle::sc*", {"geometry::Circle::scale"}),
    ("::sink", {"sink"}), ("twin_*", {"twin_one", "twin_two"}), ("gr?w", GROW),
    ("geometry::C*::sc[a-z]le", {"geometry::Circle::scale"}), ("_ZN*growEl", GROW - {min(GROW)})])
def test_ways_to_write_a_name(program, name, expected):
    assert names(program, name) == expected


@pytest.mark.parametrize("pattern, expected", [
    ("^twin_(one|two)$", {"twin_one", "twin_two"}), ("twin_onex?$", {"twin_one"}),
    ("twin_onex{0}$", {"twin_one"}), ("t>::gro", GROW), ("^grow$", GROW),
    ("xyzzy|^complain", {"complain"})])
def test_regular_expressions(program, pattern, expected):
    assert names(program, pattern, "--regex") == expected


@pytest.mark.parametrize("name", ["absent", "row", "::grow", "ox::grow", "Circle::grow", "unu*x",
                                  "Box<char>::grow", "::Box::g*", "", "::", "grow(int)"])
def test_no_match_is_a_finding(program, name):
    result = ask(JITLAMP, "lookup", program, name, status=1)
    assert result.output == "" and "nothing in" in result.errors


@pytest.mark.parametrize("flags", ["", "-fdebug-types-section", "dwz"])
def test_an_inline_namespace_may_be_left_out(flags, tmp_path):
    (tmp_path / "a.cpp").write_text("""
        namespace lib { inline namespace v1 { struct Part { int x, y, z; int next(); }; } }
        int lib::Part::next() { return x++; }
        int main() { return lib::Part{}.next(); }""")
    run("g++", "-g", *flags.replace("dwz", "").split(), "a.cpp", "-o", "program", cwd=tmp_path)
    if flags == "dwz":
        shutil.copy(tmp_path / "program", tmp_path / "sibling")
        run("dwz", "-m", "common", "program", "sibling", cwd=tmp_path)
    for name in ("lib::Part::next", "lib::Part::n*"):
        assert names(tmp_path / "program", name) == {"lib::v1::Part::next"}


def test_an_alias_has_its_targets_address_and_line(tmp_path):
    (tmp_path / "a.c").write_text("""static int inner(void) { return 1; }
        int hidden_data = 1;
        int outer(void) __attribute__((alias("inner")));
        extern int data __attribute__((weak, alias("hidden_data")));""")
    run("gcc", "-g", "-shared", "a.c", "-o", "library", cwd=tmp_path)
    for name, line in (("outer", 1), ("data", 2)):
        assert (hex(elf.symbol(tmp_path / "library", name).address), line) in [
            (match["address"], match["line"]) for match in lookup(tmp_path / "library", name)]


@pytest.mark.parametrize("compiler", ["gcc -xc", "g++ -xc++", "clang-19 -xc"])
def test_a_clone_is_found_by_its_symbol(compiler, tmp_path):
    program = tmp_path / "program"
    run(*compiler.split(), "-O2", "-g", "-", "-o", program, input="""
        __attribute__((target_clones("avx2", "default"))) int sum(int x) { return x * x; }
        static __attribute__((noinline)) int scale(int x, int y) { return sum(x) * y; }
        int main(int count, char **words) { return scale(count, 3); }""")
    clones = re.findall(r"(?m)^0*(\w+) [tT] (\S*(sum|scale)\w*\.\S+)", run("nm", program))
    assert len(clones) >= 2
    for address, symbol, name in clones:
        assert [(match["address"], match["line"]) for match in lookup(program, symbol)] == [
            (f"0x{address}", 2 if name == "sum" else 3)]
    assert len([match for match in lookup(program, "sum") if match["kind"] == "function"]) == 2


def test_dropped_code_is_not_found():
    assert names(matrix.program("gcc"), "unused") == {"unused"}
    for case in ("gcc-bfd-gc", "clang-lld-icf", "gcc-gold-icf"):
        ask(JITLAMP, "lookup", matrix.program(case), "unused", status=1)


def test_a_row_has_kind_address_name_and_source_line(program):
    assert ask(JITLAMP, "lookup", program, "main").output.split() == [
        "function", hex(elf.symbol(program, "main").address), "main",
        sample.source_line(program.parent, "main")]
    assert f"called at {sample.source_line(program.parent, 'calls_leaf')}\n" in ask(
        JITLAMP, "lookup", program, "leaf").output


def test_an_operator_is_a_name_before_it_is_a_pattern(tmp_path):
    entries = "".join(handmade.function(name, at, 1) for at, name in enumerate(
        ["operator*", "operator*=", "operator<<<int>", "operator<", "a\x1b[2J"]))
    path = handmade.assemble(tmp_path / "made", 5, handmade.unit(0, 5, entries))
    assert names(path, "operator*") == {"operator*"}
    assert len(names(path, "operator*", "--glob")) == 4
    assert names(path, "operator<") == {"operator<"}
    assert names(path, "operator<<") == {"operator<<<int>"}
    assert "a\\x1b[2J" in ask(JITLAMP, "lookup", path, "a*").output


@pytest.mark.parametrize("arguments", [
    [], ["a"], ["--threads=x", "a", "b"], ["--threads=-1", "a", "b"], ["--unknown", "a", "b"]])
def test_bad_usage(arguments):
    assert ask(JITLAMP, "lookup", *arguments, status=2).errors
