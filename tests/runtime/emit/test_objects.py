"""Listed objects, for both CPUs, as checked by LLVM's and binutils' readers."""
import json
import random
import re

import pytest
from registry import BASE, FRAME_POINTER, LEAF, Function, Registry

from support import run

SLOT = 48


def sample(index, *ranges, files=1):
    """Rows that repeat an offset, go back, jump far, and have no source."""
    chance = random.Random(index)
    function = Function(b"f%d" % index, list(ranges), frame=(0, FRAME_POINTER, LEAF)[index % 3])
    if files:
        paths = [None] + [b"/src/part%d.x" % number for number in range(files - 1)]
        function.file = b"dir/main%d.x" % (index % files)
        function.line = chance.choice([0, 1, 100 + index])
        offsets = sorted(chance.choices(range(len(function.addresses())), k=index % 7))
        function.lines = [(offset, chance.choice([0, 1, 98, 99, 105, 106, 70000]),
                           chance.choice([0, 0, 200]), chance.choice(paths)) for offset in offsets]
    return function


def slot(index, length=40):
    return BASE + SLOT * index, length


def plain(registry, files=1):
    for index in range(64 + 8 + 1):
        registry.add(sample(index, slot(index), files=files))


def no_lines(registry):
    plain(registry, files=0)


def many_files(registry):
    plain(registry, files=200)


def interleaved(registry):
    for index in range(128):
        registry.add(sample(index, slot(index % 64 * 2 + index // 64, SLOT)))


def many_ranges(registry):
    for index in range(64 + 8 + 1):
        ranges = [slot(index, 20), slot(index - 1000, 9), slot(1000 - index, 1 + index % 2)]
        registry.add(sample(index, *ranges[:1 + index % 4], files=3))


def erased(registry):
    many_ranges(registry)
    for entry in list(registry.live)[::3]:
        registry.remove(entry)


def erased_unit(registry):
    """An object of eight units, two of which lose every function."""
    for index in range(512):
        registry.add(sample(index, slot(index, 12)))
    for index in [*range(64), 127, 128, 300, *range(448, 512)]:
        registry.remove(slot(index)[0])


def cut_and_split(registry):
    """The first reuse rewrites the object with spare sections, and the others use them."""
    for index in range(64):
        registry.add(sample(index, slot(index, SLOT)))
    for index in (20, 30, 32, 31, 0, 63, 40):
        registry.remove(slot(index)[0])
        registry.add(sample(100 + index, slot(index, SLOT)))


def odd_names(registry):
    names = [b"a b", b'"; shell true', b"new\nline", b"zero\0byte", "\u03bb".encode(), b"%s%n",
             b"_ZN4Task3runEi", b"x" * 70000]
    for index, name in enumerate(names):
        registry.add(Function(name, [slot(index)], file=b"a \"b\"\n.x", line=1))


STORIES = [plain, no_lines, many_files, interleaved, many_ranges, erased, erased_unit,
           cut_and_split, odd_names]


@pytest.fixture(params=[("x86_64", False), ("aarch64", False), ("x86_64", True)],
                ids=["x86_64", "aarch64", "joined"])
def registry(request):
    registry = Registry(*request.param)
    yield registry
    assert bool(registry.joined.value) == request.param[1]


def warnings_in(text):
    return re.findall(r"(?im)^.*(?:warning|error:|corrupt|<unknown|\bbad ).*$", text)


@pytest.mark.parametrize("story", STORIES)
def test_readers_accept_every_object_without_a_warning(registry, story, tmp_path):
    story(registry)
    paths = registry.dump(tmp_path)
    verdict = run("llvm-dwarfdump-19", "--verify", *paths)
    assert not warnings_in(verdict) and verdict.count("No errors.") == len(paths)
    assert not warnings_in(run("llvm-dwarfdump-19", "--all", *paths))
    assert not warnings_in(run("llvm-readelf-19", "--all", *paths))
    report = run("readelf", "-a", "-w", *paths[1:-1])
    assert not warnings_in(report + run("readelf", "-a", "-w", paths[0], paths[-1]))
    assert set(re.findall(r"Machine:.* (\S+)", report)) == {
        "AArch64" if registry.cpu == "aarch64" else "X86-64"}


def symbolize(path, addresses):
    """What one object says of each address that it knows."""
    output = run("llvm-symbolizer-19", "--output-style=JSON", "--no-demangle", f"--obj={path}",
                 input="".join(f"{address:#x}\n" for address in addresses))
    for address, answer in zip(addresses, output.splitlines(), strict=True):
        [frame] = json.loads(answer)["Symbol"]
        if frame["FunctionName"] or frame["Line"]:
            source = frame["FileName"].encode(), frame["Line"], frame["Column"]
            name = frame["FunctionName"].replace("\\0", "\0").encode()
            yield address, (name.split(b"\0")[0], *(source if frame["Line"] else (None, 0, 0)))


@pytest.mark.parametrize("story", STORIES)
def test_the_symbolizer_agrees_with_lookup_at_every_address(registry, story, tmp_path):
    story(registry)
    addresses = sorted({start + step for start, length in registry.ever_used
                        for step in range(-1, length + 1)})
    expected = {address: registry.lookup(address) for address in addresses}
    expected = {address: place for address, place in expected.items() if place}
    assert len(expected) == sum(len(function.addresses()) for function in registry.live.values())
    for function in registry.live.values():
        for address in function.addresses()[function.ranges[0][1]:]:
            expected[address] = (function.name + b".cold", *expected[address][1:])
    found = [pair for path in registry.dump(tmp_path)[1:-1] for pair in symbolize(path, addresses)]
    assert sorted(found) == sorted(expected.items())


@pytest.mark.parametrize("story", [erased, erased_unit, cut_and_split])
def test_no_record_of_an_erased_function_has_any_code(registry, story, tmp_path):
    story(registry)
    paths = registry.dump(tmp_path)[1:-1]
    live = registry.live.values()
    entries = run("llvm-dwarfdump-19", "--debug-info", *paths)
    assert "DW_TAG_dwarf_procedure" in entries, "nothing was erased in place"
    assert sorted(re.findall(r'DW_AT_name\s+\("(f\d+)"\)', entries)) == sorted(
        function.name.decode() for function in live)

    def spans(pattern, text):
        pairs = ((int(start, 16), int(end, 16)) for start, end in re.findall(pattern, text))
        return sorted((start, end - start) for start, end in pairs if end > start)

    units = "".join(re.findall(r"(?s)DW_TAG_compile_unit.*?DW_AT_stmt_list", entries))
    assert spans(r"\[0x(\w+), 0x(\w+)\)", units) == sorted(
        part for function in live for part in function.ranges)
    assert spans(r"pc=(\w+)\.\.(\w+)", run("readelf", "--debug-dump=frames", *paths)) == sorted(
        part for function in live if function.frame for part in function.ranges)
    lines = run("llvm-dwarfdump-19", "--debug-line", *paths)
    rows = re.findall(r"(?m)^0x(\w{16}) .*is_stmt$", lines)
    assert rows and {int(row, 16) for row in rows} <= {
        address for function in live for address in function.addresses()}


def test_reuse_splits_and_drops_sections_in_place(registry, tmp_path):
    cut_and_split(registry)
    table = run("readelf", "-SW", registry.dump(tmp_path)[1])
    kinds = re.findall(r"\] (?:\.text)? +(NOBITS|NULL)", table)[1:]
    assert (kinds.count("NOBITS"), kinds.count("NULL")) == (3, 1)
