"""Seeded random scopes, variables and types, against a plain model and other people's readers."""
import json
import random
import re

import pytest
from registry import BASE, LEAF, Enumerator, Function, Member, Registry, Stretch, rows
from test_objects import warnings_in

from support import run

SIGNED, UNSIGNED, FLOAT, BOOLEAN, CHARACTER, POINTER, ARRAY, STRUCT, UNION, ENUM = range(1, 11)
REGISTER, MEMORY, FRAME, CONSTANT = range(1, 5)
LENGTH = 300  # past one byte of the sort
SLOT = 512


def type_table(variant):
    """Variables take the first four, of 8 bytes each, which reach all the others."""
    cases = rows(Enumerator, [(b"LOW", -1 << 63), (b"HIGH", (1 << 63) - 1)])
    members = rows(Member, [(b"m%d" % number, number, 0) for number in range(1, 16)])
    return [(SIGNED, b"word%d" % variant, 8), (POINTER, None, 8, 16),
            (ENUM, b"wide", 8, 1, None, 0, *cases), (ARRAY, b"named", 8, 1),
            (ENUM, None, 8, 0, None, 0, *cases), (ENUM, b"empty", 1), (ENUM, None, 8, 1),
            (CHARACTER, b"wide_char", 2), (UNSIGNED, b"huge", 16), (ARRAY, None, 0, 1),
            (POINTER, None, 8, 17), (POINTER, None, 8, 18), (STRUCT, None, 4), (UNION, b"u", 4),
            (POINTER, None, 8, 2), (UNION, b"all", 16, 0, *members), (UNION, b"opaque"), (STRUCT,)]


def pieces(chance, start, end, most):
    cuts = sorted({start, end, *chance.choices(range(start, end), k=chance.randrange(most))})
    return list(zip(cuts, cuts[1:]))


def grow_scopes(chance, function):
    """Breadth first, which is not DWARF's order. Fills in each scope's offsets too."""
    function.offsets = [set(range(LENGTH))]
    waiting = [(0, [(0, LENGTH)])]
    while waiting and len(function.scopes) < 12:
        parent, stretches = waiting.pop(0)
        shares = [[] for _ in range(chance.randrange(1, 5))]
        for stretch in stretches:
            for piece in pieces(chance, *stretch, 5):
                chance.choice(shares).append(piece)
        for share in shares[1:]:
            number = len(function.scopes) + 1
            source = (chance.choice([None, b"/lib/a.x"]), chance.choice([0, number]),
                      chance.choice([None, b"/lib/b.x"]), chance.choice([0, 200]), number)
            name = chance.choice([None, b"inlined%d" % number])
            function.scopes.append((name, parent, *rows(Stretch, share), *(source if name else ())))
            function.offsets.append({offset for stretch in share for offset in range(*stretch)})
            waiting.append((number, share))


def sample(index):
    chance = random.Random(index)
    start = BASE + SLOT * index
    ranges = chance.choice([[(start, LENGTH)], [(start, 100), (start + 200, 200)],
                            [(start + 150, 140), (start, 110), (start + 300, 50)]])
    function = Function(b"f%d" % index, ranges, chance.choice([None, b"/src/main.x"]), frame=LEAF)
    function.line = 1 if function.file else 0
    function.offsets = [set(range(LENGTH))]
    if index % 5 == 4:
        return function
    grow_scopes(chance, function)
    function.types = type_table(index % 3)
    for number in range(chance.randrange(8)):
        scope = chance.randrange(len(function.offsets))
        takes_parameters = not scope or function.scopes[scope - 1][0]
        function.variables.append((b"f%d_v%d" % (index, number), chance.randint(1, 4), scope,
                                   chance.choice([0, 7]), bool(takes_parameters and number % 2)))
        function.locations += [
            (number, *stretch, chance.randint(REGISTER, CONSTANT), chance.choice([3, 31, 32, 95]),
             chance.choice([0, -8, 1 << 40, -1 << 63]))
            for stretch in pieces(chance, 0, LENGTH, 5) if chance.random() < 0.6]
    return function


def bare(index):
    function = Function(b"f%d" % index, [(BASE + SLOT * index, 4)])
    function.offsets = [set(range(4))]
    return function


@pytest.fixture(params=["x86_64", "aarch64", "joined"])
def registry(request):
    """Objects with types are joined only once their units are full."""
    joins = request.param == "joined"
    registry = Registry("x86_64" if joins else request.param, joins)
    for index in range(512 if joins else 64 + 8 + 3):
        registry.add(sample(index) if index < 75 or index % 16 == 0 else bare(index))
    assert bool(registry.joined.value) == joins
    return registry


@pytest.fixture(params=[False, True], ids=["whole", "erased"])
def paths(request, registry, tmp_path):
    for entry in list(registry.live)[::3] if request.param else []:
        registry.remove(entry)
    return registry.dump(tmp_path)[1:-1]


def test_readers_accept_every_object_without_a_warning(paths):
    verdict = run("llvm-dwarfdump-19", "--verify", *paths)
    assert not warnings_in(verdict) and verdict.count("No errors.") == len(paths)
    assert not warnings_in(run("llvm-dwarfdump-19", "--all", *paths))
    assert not warnings_in(run("readelf", "-a", "-w", *paths))


def nests(function):
    """The rule for scopes, on sets of offsets."""
    taken = [set() for _ in function.offsets]
    for number, (_, parent, *_) in enumerate(function.scopes, 1):
        own = function.offsets[number]
        if parent >= number or not own <= function.offsets[parent] or own & taken[parent]:
            return False
        taken[parent] |= own
    return True


def test_a_changed_scope_is_refused_exactly_if_it_breaks_the_nesting(tmp_path):
    registry = Registry("x86_64")
    verdicts = []
    for index in range(1000):
        function, chance = sample(index), random.Random(-index)
        if not function.scopes:
            continue
        at = chance.randrange(len(function.scopes))
        name, parent, stretches, count, *source = function.scopes[at]
        if index % 2 and count:
            stretch = stretches[chance.choice([0, count - 1])]
            stretch.start -= stretch.start > 0 and stretch.start == stretches[0].start
            stretch.end += stretch.end == stretches[count - 1].end and chance.randrange(2)
            function.offsets[at + 1] |= set(range(stretch.start, stretch.end))
        else:
            function.scopes[at] = (name, chance.randrange(at + 2), stretches, count, *source)
        registry.add(function, may_refuse=True)
        verdicts.append(function.entry in registry.live)
        assert verdicts[-1] == nests(function), index
    assert min(verdicts.count(True), verdicts.count(False)) > 100
    assert not warnings_in(run("llvm-dwarfdump-19", "--verify", *registry.dump(tmp_path)))


def calls_at(function, offset):
    files = [function.file]
    found = []
    for number, (name, parent, _, _, *source) in enumerate(function.scopes, 1):
        files.append((source[0] or function.file) if name else files[parent])
        if name and offset in function.offsets[number]:
            file = source[2] or files[parent]
            found.append((name, file, *source[3:]) if file and source[3] else (name, None, 0, 0))
    return found[::-1]


def test_lookup_and_the_symbolizer_give_the_models_inlined_calls(registry, paths):
    expected = {address: calls_at(function, offset) for function in registry.live.values()
                for offset, address in enumerate(function.addresses())}
    assert max(map(len, expected.values())) >= 3
    assert {address: registry.inlined_calls(address) for address in expected} == expected
    addresses = [*expected, *(start for start, _ in registry.ever_used)]
    found = {}
    for path in paths:
        output = run("llvm-symbolizer-19", "--output-style=JSON", f"--obj={path}",
                     input="".join(f"{address:#x}\n" for address in addresses))
        for address, answer in zip(addresses, output.splitlines(), strict=True):
            frames = json.loads(answer)["Symbol"]
            if frames[0]["FunctionName"]:
                found[address] = [
                    (callee["FunctionName"].encode(),
                     caller["FileName"].encode() if caller["Line"] else None, caller["Line"],
                     caller["Column"]) for callee, caller in zip(frames, frames[1:])]
    assert found == expected


def in_readelfs_words(kind, reg, value):
    if kind == CONSTANT:
        return "DW_OP_implicit_value 8 byte block: " + " ".join(
            f"{byte:x}" for byte in value.to_bytes(8, "little", signed=True))
    if kind == FRAME:
        return f"DW_OP_fbreg: {value}"
    if kind == REGISTER:
        return f"DW_OP_reg{reg}" if reg < 32 else f"DW_OP_regx: {reg}"
    return f"DW_OP_breg{reg}: {value}" if reg < 32 else f"DW_OP_bregx: {reg} {value}"


def read_locations(path):
    """For each variable and address, where it is."""
    lists = {}
    entries = None
    for at, rest in re.findall(r"(?m)^    (\w{8}) (.*)", run("readelf", "-W", "-wo", path)):
        entries = lists.setdefault(int(at, 16), []) if entries is None else entries
        entry = re.fullmatch(r"(\w{16}) (\w{16}) \((DW_OP.*?) ?\)", rest.strip())
        if entry:
            location = re.sub(r" \(\w+\)", "", entry[3])
            entries.append((int(entry[1], 16), int(entry[2], 16), location))
        elif "End of list" in rest:
            entries = None
    for name, at in re.findall(r"DW_AT_name +: (f\d+_v\d+)\n(?:.*DW_AT_.*\n)*?"
                               r".*DW_AT_location +: (\w+)", run("readelf", "-wi", path)):
        for start, end, location in lists[int(at, 16)]:
            yield from (((name, address), location) for address in range(start, end))


def test_every_variable_is_where_the_model_says(registry, paths):
    found = dict(pair for path in paths for pair in read_locations(path))
    names = {name.decode() for function in registry.live.values()
             for name, *_ in function.variables}
    assert {name for name, _ in found} <= names
    checked = 0
    for function in registry.live.values():
        addresses = function.addresses()
        for number, (name, _, scope, *_) in enumerate(function.variables):
            locations = {offset: in_readelfs_words(*location) for variable, start, end, *location
                         in function.locations
                         if variable == number for offset in range(start, end)}
            for offset in function.offsets[scope]:
                assert found.get((name.decode(), addresses[offset])) == locations.get(offset)
                checked += offset in locations
    assert checked > 5000


def test_a_unit_has_each_type_once(paths):
    entries = run("llvm-dwarfdump-19", "--debug-info", *paths)
    units = [re.findall(r'DW_AT_name\s+\("(word\d)"', unit)
             for unit in entries.split("Compile Unit")]
    assert all(len(unit) == len(set(unit)) for unit in units) and max(map(len, units)) == 3
