"""Other spellings of a snapshot give the same result, and a bad one is named for what it is."""
import bz2
import gzip
import json
import lzma
import re
import subprocess

import pytest

from support import JITLAMP, run
from tools.snapshot.heaps import from_node, heap, shop


def zstd(data, *options):
    return subprocess.run(["zstd", "-c", *options], input=data, capture_output=True,
                          check=True).stdout


def spelled(**options):
    return lambda data: json.dumps(json.loads(data), **options).encode()


def members(change):
    return lambda data: json.dumps(dict(change(list(json.loads(data).items())))).encode()


def halves(compress):
    return lambda data: compress(data[:100_001]) + compress(data[100_001:])


def fast_gzip(data):
    return gzip.compress(data, 1)


EXTRAS = [("note", 'a "]}" \\'), ("on", True), ("more", {"nodes": [[], {"]": -1.5e3}], "x": None})]
VARIANTS = {
    "pretty": spelled(indent=2),
    "tabs and CRLF": lambda data: spelled(indent="\t")(data).replace(b"\n", b"\r\n") + b"\r\n",
    "spaces around commas": spelled(separators=(" , ", " : ")),
    "raw UTF-8": lambda data: json.dumps(json.loads(data), ensure_ascii=False).encode(
        errors="backslashreplace"),
    "escaped slashes": lambda data: spelled()(data).replace(b" / ", b" \\/ "),
    "sorted keys": spelled(sort_keys=True),
    "reversed keys": members(reversed),
    "other members": members(lambda own: [EXTRAS[0], *own[:2], EXTRAS[1], *own[2:], EXTRAS[2]]),
    "byte order mark": lambda data: b"\xef\xbb\xbf" + data,
    "gzip": fast_gzip,
    "gzip in two members": halves(fast_gzip),
    "gzip with sorted keys": lambda data: fast_gzip(spelled(sort_keys=True)(data)),
    "zstd": zstd,
    "zstd in two frames": halves(zstd),
    "zstd with a long window": lambda data: zstd(data, "--long=28"),
    "zstd after a skippable frame": lambda data: b"\x50\x2a\x4d\x18\1\0\0\0?" + zstd(data),
    "xz": lambda data: lzma.compress(data, preset=0),
    "bzip2 with sorted keys": lambda data: bz2.compress(spelled(sort_keys=True)(data), 1),
    "lz4": lambda data: subprocess.run(["lz4", "-c"], input=data, capture_output=True,
                                       check=True).stdout,
    "zstd with reversed keys": lambda data: zstd(members(reversed)(data)),
}


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    return from_node(tmp_path_factory.mktemp("real"), "zoo", 50)[0]


def answers(path):
    return heap("summary", path, "--json"), heap("top", path, "--top=500", "--json")


@pytest.mark.parametrize("variant", VARIANTS)
def test_another_spelling(variant, real, tmp_path):
    path = tmp_path / "variant"
    path.write_bytes(VARIANTS[variant](real.read_bytes()))
    expected = answers(real)
    assert answers(path) == expected
    assert run("sh", "-c", 'cat "$1" | "$0" heap summary - --json', JITLAMP, path) == expected[0]


def test_any_number_of_threads(real):
    for command in (["summary"], ["top"], ["paths", "Twin"], ["suspects"]):
        assert len({heap(command[0], real, *command[1:], "--json", "--threads", threads)
                    for threads in (1, 2, 7)}) == 1


def refusal(data, tmp_path):
    path = tmp_path / "bad"
    path.write_bytes(data)
    messages = {heap(command, path, "--threads", threads, status=2)
                for command, threads in (("summary", 1), ("top", 4))}
    assert len(messages) == 1
    message = messages.pop()
    assert message.startswith(f"jitlamp: {path}") and message.count("\n") == 1
    return message


def test_a_cut_says_where_and_what_was_read(real, tmp_path):
    data = real.read_bytes()
    whole = json.loads(data)
    nodes, edges = whole["snapshot"]["node_count"], whole["snapshot"]["edge_count"]
    fields = whole["snapshot"]["meta"]["node_fields"]

    def cut_in(key, past):
        start = data.index(f'"{key}":'.encode())
        message = refusal(data[:start + past], tmp_path)
        assert f'is cut short at byte {start + past}, in "{key}"' in message
        return message, data[start:start + past].count(b",")

    assert "nothing could be read" in cut_in("snapshot", 200)[0]
    message, numbers = cut_in("nodes", 500_000)
    count = numbers // len(fields)
    size = sum(whole["nodes"][fields.index("self_size")::len(fields)][:count])
    assert f"Read {count} of {nodes} nodes, 0 of {edges} edges and 0 strings" in message
    assert re.search(rf'Those nodes take {size} bytes: \d+% "\w+"', message)
    message, numbers = cut_in("edges", 700_001)
    assert f"Read {nodes} of {nodes} nodes, {numbers // 3} of {edges} edges" in message
    assert re.search(rf"{edges} edges and [1-9]\d+ strings", cut_in("strings", 50_000)[0])
    assert "is empty" in refusal(b"", tmp_path)


@pytest.mark.parametrize("compress", [fast_gzip, zstd])
def test_compressed_data_that_is_cut_or_damaged(compress, real, tmp_path):
    data = compress(real.read_bytes())
    assert re.search(r"cut short at byte \d+ of its text, in .* Read [1-9]",
                     refusal(data[:len(data) // 2], tmp_path))
    assert "cut short" in refusal(data[:-2], tmp_path)
    checksum = -6 if compress is fast_gzip else -2
    damaged = data[:checksum] + bytes([data[checksum] ^ 1]) + data[checksum + 1:]
    assert re.search(r"its (gzip|zstd) data is damaged", refusal(damaged, tmp_path))


@pytest.mark.parametrize("key_path, value, message", [
    ("snapshot/node_count", 88, 'node_count is 88, but "nodes" has 87'),
    ("snapshot/node_count", 3, 'node_count is 3, but "nodes" has 87'),
    ("snapshot/node_count", 4_000_000_000, 'node_count is 4000000000, but "nodes" has 87'),
    ("snapshot/node_count", 1 << 40, "snapshot.node_count is 1099511627776, and the limit is"),
    ("snapshot/node_count", -1, "snapshot.node_count is not a count"),
    ("snapshot/edge_count", 90, 'edge_count is 90, but "edges" has 89'),
    ("snapshot/edge_count", None, "snapshot.edge_count is missing"),
    ("snapshot/root_index", 3, "root_index is 3, where no node starts"),
    ("snapshot/meta", None, 'snapshot.meta.node_fields lacks "type"'),
    ("snapshot/meta/edge_fields/2", "to", 'snapshot.meta.edge_fields lacks "to_node"'),
    ("snapshot/meta/node_types/0", "x", "snapshot.meta.node_types has no list of types"),
    ("snapshot/meta/node_types/0/2", 7, "type 2 of snapshot.meta.node_types is not a string"),
    ("nodes/0", None, '"nodes" has 608 numbers, which is not a multiple of its 7 fields'),
    ("nodes/14", 15, "node 2 has type 15, and snapshot.meta lists 15"),
    ("nodes/15", 999, "node 2 is named by string 999, which is out of range: there are 50"),
    ("nodes/15", 1 << 33, "node 2 is named by string 8589934592"),
    ("nodes/17", 1 << 63, "node 2 has a size of 9223372036854775808"),
    ("nodes/17", 1 << 64, "expected a number of at most 64 bits"),
    ("nodes/17", -8, 'in "nodes": expected a whole number, and found "-"'),
    ("nodes/17", 1.5, "expected ',', and found \".\""),
    ("nodes/18", 41, "its nodes have 90 edges in all, but edge_count is 89"),
    ("nodes/18", 1 << 32, "node 2 has 4294967296 edges"),
    ("edges/3", 7, "edge 1 has type 7, and snapshot.meta lists 7"),
    ("edges/4", 999, "edge 1 is named by string 999, which is out of range"),
    ("edges/5", 609,
     "edge 1 points to 609, which is out of range: 87 nodes of 7 fields end at 609"),
    ("edges/5", 8, "edge 1 points to 8, which is inside a node"),
    ("locations", [700, 1, 1, 1], "location 0 points to 700, which is out of range"),
    ("locations", [7, 1, 1], '"locations" has 3 numbers'),
    ("strings/3", 5, 'in "strings": expected a string, and found "5"'),
    ("edges", {}, "expected '['"),
    ("strings", None, 'is not a heap snapshot: it has no "strings"'),
    ("snapshot", None, 'is not a heap snapshot: it has no "snapshot"'),
])
def test_a_wrong_value(key_path, value, message, tmp_path):
    """None takes the value out."""
    document = parent = json.loads(json.dumps(shop().document()))
    *keys, last = (int(key) if key.isdigit() else key for key in key_path.split("/"))
    for key in keys:
        parent = parent[key]
    parent[last] = value
    if value is None:
        del parent[last]
    assert message in refusal(json.dumps(document).encode(), tmp_path)


@pytest.mark.parametrize("old, new, message", [
    ('"nodes": [9, 0', '"nodes": [9 0', "expected ','"),
    ('"nodes": [9, 0', '"nodes": [9,, 0', 'expected a whole number, and found ","'),
    ('], "edges"', ',], "edges"', 'expected a whole number, and found "]"'),
    ('"locations": []', '"edges": []', 'it has "edges" twice'),
    ('"Order"', r'"Or\der"', "expected one of JSON's escapes"),
    ('"Order"', r'"\u12g4"', "expected a hexadecimal digit"),
    ('"node_count"', "node_count", '"snapshot" is damaged'),
    ('39"]}', '39"]}{}', "expected the end of the file"),
    ('{"snapshot"', '\x7fELF{"snapshot"', "is not a heap snapshot, at byte 0"),
])
def test_damaged_text(old, new, message, tmp_path):
    text = json.dumps(shop().document())
    assert old in text
    assert message in refusal(text.replace(old, new).encode(), tmp_path)


def test_the_first_damage_is_the_one_reported(real, tmp_path):
    data = bytearray(real.read_bytes())
    first = data.index(b'"edges":') + 300_000
    for offset in range(first, first + 600_000, 50_000):
        data[offset] = 0
    assert f'damaged at byte {first}, in "edges"' in refusal(data, tmp_path)


def test_what_is_no_snapshot(tmp_path):
    assert "UTF-16" in refusal(json.dumps(shop().document()).encode("utf-16"), tmp_path)
    assert 'it has no "snapshot"' in refusal(b'{"nodes": [{"callFrame": {}}]}', tmp_path)
    assert "No such file" in heap("summary", tmp_path / "absent", status=2)
    assert "is a directory" in heap("summary", tmp_path, status=2)
