"""The unwind tables, as readelf runs them, against a plain model of the rules."""
import random
import re

import pytest
from registry import (BASE, CFA, FRAME_POINTER, IN_REGISTER, LEAF, RECALL, REMEMBER, RESTORED,
                      RULES, SAVED, UNKNOWN, Function, Registry)

from support import run

# readelf's names. It shows the return address as "ra".
REGISTERS = {
    "x86_64": {3: "rbx", 6: "rbp", 7: "rsp", 12: "r12", 16: "ra", 67: "xmm16"},
    "aarch64": {19: "x19", 29: "x29", 30: "ra", 31: "sp", 72: "v8", 95: "v31"},
}
AT_CALL = {"x86_64": {"CFA": "rsp+8", "ra": "c-8"}, "aarch64": {"CFA": "sp+0"}}
STACK_POINTER = {"x86_64": "rsp", "aarch64": "sp"}


@pytest.fixture(params=list(REGISTERS))
def registry(request):
    return Registry(request.param)


def read_tables(registry, directory):
    """For each FDE's range, its rows: an address, and each register that is not as it was."""
    tables = {}
    for path in registry.dump(directory)[1:-1]:
        # readelf shows both "undefined" and "no rule" as u, so the plain dump tells them apart.
        plain, run_through = (run("readelf", f"--debug-dump={kind}", path).split("\n\n")
                              for kind in ("frames", "frames-interp"))
        programs = {match[0]: block for block in plain if (match := re.search(r"pc=\S+", block))}
        for block in run_through:
            if match := re.search(r"pc=(\w+)\.\.(\w+)", block):
                start, end = int(match[1], 16), int(match[2], 16)
                rows = parse_rows(registry.cpu, block, lost_registers(programs[match[0]], start))
                tables[start, end - start] = rows or [(start, AT_CALL[registry.cpu])]
    return tables


def lost_registers(program, address):
    """(address, name, is lost) for each instruction that sets a register's rule."""
    for line in program.splitlines():
        if match := re.search(r"advance_loc\d?: \d+ to (\w+)", line):
            address = int(match[1], 16)
        elif match := re.search(r"DW_CFA_(?!def_cfa)(\w+): r\d+ \((\w+)\)", line):
            name = "ra" if match[2] in ("rip", "x30") else match[2]
            yield address, name, match[1] == "undefined"


def parse_rows(cpu, block, lost):
    lost = list(lost)
    lines = [re.sub(r" \(\w+\)", "", line).split() for line in block.strip().splitlines()[1:]]
    rows = []
    for line in lines[1:]:
        address = int(line[0], 16)
        is_lost = {name: flag for since, name, flag in lost if since <= address}
        # The caller's stack pointer is the CFA, so "same value" is a wrong rule for it.
        rows.append((address, {
            name: rule for name, rule in zip(lines[0][1:], line[1:], strict=True)
            if (rule != "u" or is_lost.get(name)) and (rule != "s" or name == STACK_POINTER[cpu])}))
    return rows


def check(registry, directory, state_at, offsets=None):
    tables = read_tables(registry, directory)
    functions = registry.live.values()
    assert sorted(tables) == sorted(part for function in functions for part in function.ranges)
    for function in functions:
        before = 0
        for start, length in function.ranges:
            for step in offsets or range(length):
                found = [row for address, row in tables[start, length] if address <= start + step]
                assert found[-1] == state_at(function, before + step), (function, before + step)
            before += length


def follow_rules(cpu, function, offset):
    names = REGISTERS[cpu]
    state, remembered = dict(AT_CALL[cpu]), None
    for _, kind, register, value in (rule for rule in function.rules if rule[0] <= offset):
        name = names[register]
        if kind == CFA:
            state["CFA"] = f"{name}{value:+}"
        elif kind == REMEMBER:
            remembered = dict(state)
        elif kind == RECALL:
            state = dict(remembered)
        elif kind == RESTORED:
            state[name] = AT_CALL[cpu].get(name)
        else:
            state[name] = {SAVED: f"c{value:+}", IN_REGISTER: f"r{value}", UNKNOWN: "u"}[kind]
    return {name: rule for name, rule in state.items() if rule}


def split(index, lengths):
    """The later ranges lie below the first."""
    return [(BASE + 256 * index - part * 0x100000, length) for part, length in enumerate(lengths)]


def random_rules(cpu, chance):
    registers = list(REGISTERS[cpu])
    bases = [number for number in registers if REGISTERS[cpu][number] != "ra"]
    kinds = [CFA, SAVED, IN_REGISTER, RESTORED, UNKNOWN, REMEMBER]
    for offset in sorted(chance.choices(range(48), k=chance.randrange(24))):
        kind = chance.choice(kinds)
        if kind == REMEMBER:
            kinds.append(RECALL)
        values = registers if kind == IN_REGISTER else [-4096, -16, -8, 0, 8, 16, 100000]
        register = chance.choice(bases if kind == CFA else registers)
        yield offset, kind, register, chance.choice(values)


def test_every_kind_of_rule_holds_across_ranges(registry, tmp_path):
    chance = random.Random(1)
    for index in range(256):
        lengths = chance.choice([[48], [20, 28], [1, 46, 1], [16, 16, 16]])
        registry.add(Function(b"f", split(index, lengths), frame=RULES,
                              rules=list(random_rules(registry.cpu, chance))))
    check(registry, tmp_path, lambda function, at: follow_rules(registry.cpu, function, at))


def test_rules_far_apart(registry, tmp_path):
    offsets = [0]
    for distance in (63, 64, 255, 256, 65535, 65536):
        offsets.append(offsets[-1] + distance)
    base = list(REGISTERS[registry.cpu])[1]
    registry.add(Function(b"f", [(BASE, 200000)], frame=RULES, rules=[
        (offset, CFA, base, 8 * index) for index, offset in enumerate(offsets)]))
    check(registry, tmp_path, lambda function, at: follow_rules(registry.cpu, function, at),
          [offset + step for offset in offsets[1:] for step in (-1, 0)])


def frame_pointer_state(cpu, function, offset):
    if cpu == "x86_64":
        if offset == 0:
            return AT_CALL[cpu]
        cfa = "rsp+16" if offset < 4 else "rsp+8" if offset in function.returns else "rbp+16"
        return {"CFA": cfa, "rbp": "c-16", "ra": "c-8"}
    if offset < 4 or offset // 4 * 4 in function.returns:
        return AT_CALL[cpu]
    return {"CFA": "sp+16" if offset < 8 else "x29+16", "x29": "c-16", "ra": "c-8"}


def test_the_frame_pointer_preset(registry, tmp_path):
    shapes = [(lengths, returns) for lengths in ([48], [4, 44], [24, 24], [20, 4, 24])
              for returns in ([], [44], [20], [24], [12, 20, 24, 44], [16, 16])]
    for index, (lengths, returns) in enumerate(shapes):
        registry.add(Function(b"f", split(index, lengths), frame=FRAME_POINTER, returns=returns))
    check(registry, tmp_path, lambda function, at: frame_pointer_state(registry.cpu, function, at))


def test_the_leaf_preset(registry, tmp_path):
    registry.add(Function(b"f", split(0, [8, 8]), frame=LEAF))
    check(registry, tmp_path, lambda function, at: AT_CALL[registry.cpu])


def test_an_unknown_frame_claims_nothing(registry, tmp_path):
    registry.add(Function(b"f", split(0, [8, 8])))
    assert read_tables(registry, tmp_path) == {}
