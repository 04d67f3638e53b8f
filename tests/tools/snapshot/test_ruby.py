"""Dumps from Debian's Ruby, judged by a plain parser and by Ruby's own sizes."""
import json

import pytest

from devtools import oracle
from support import BUILD, JITLAMP, run
from tools.snapshot import ruby_checks
from tools.snapshot.dumps import View, added, ruby_shop
from tools.snapshot.heaps import heap, heap_json
from tools.snapshot.compare import dump

ORDERS = 10_000


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return ruby_shop("ruby", tmp_path_factory.mktemp("shop"), ORDERS)


@pytest.fixture(scope="module")
def path(shop):
    return shop[0][0]


@pytest.fixture(scope="module")
def view(path):
    return View(path)


def test_objects_and_references(view, path):
    ruby_checks.assert_is_the_file(view, path)
    assert dump(path, "summary", threads=1)[:2] == dump(path, "nodes")[:2]


def test_sizes(view, shop):
    ruby_checks.assert_sizes_are_rubys(view, shop[1])


def test_classes_and_holders(view):
    ruby_checks.assert_classes_and_holders(view)


def test_every_command(shop, path, tmp_path):
    assert "module Shop" in heap("paths", path, "Shop::Order")
    assert "10,000 Shop::Order" in heap("suspects", path)
    assert added("Shop::Order", *shop[0]) == (ORDERS, 0)
    heap("report", path, "-o", tmp_path / "report.html")
    assert "Shop::Order" in (tmp_path / "report.html").read_text()
    expected = heap("top", path, "--json")
    for program in ("cat", "gzip -1", "zstd"):
        line = f'{program} <"$1" | "$0" heap top - --json'
        assert run("sh", "-c", line, JITLAMP, path) == expected


def test_devtools_opens_a_shrunk_dump(path, view, tmp_path):
    heap("shrink", path, "-o", tmp_path / "small")
    theirs = oracle.analyse(BUILD, "nodes", tmp_path / "small")
    assert theirs["warnings"] == []
    assert theirs["total_size"] == sum(node.size for node in view.nodes)
    rows = {row["name"]: row["retained_size"] for row in theirs["classes"]}
    assert rows["module Shop"] == view.one("module Shop").retained


def refusal(data, tmp_path):
    (tmp_path / "bad").write_bytes(data)
    return heap("summary", tmp_path / "bad", status=2)


def test_a_cut_says_what_was_read(path, tmp_path):
    lines = path.read_bytes().splitlines(keepends=True)[:5000]
    objects = [line for line in map(json.loads, lines) if "address" in line]
    size = sum(each["memsize"] for each in objects)
    read = f"Read {len(objects)} objects. They take {size} bytes"
    data = b"".join(lines)
    assert f"is cut short at byte {len(data) + 5}. {read}" in refusal(data + b'{"add', tmp_path)
    message = refusal(data, tmp_path)
    assert f"is cut short at byte {len(data)}, or has lost lines" in message and read in message


def test_a_few_lost_objects_are_noted(path, tmp_path):
    lines = path.read_bytes().splitlines(keepends=True)
    (tmp_path / "less").write_bytes(b"".join(line for line in lines if b'"order 7..' not in line))
    assert "lacks the targets of 1 references" in heap_json("summary", tmp_path / "less")["note"]
    assert "note" not in heap_json("summary", path)


def test_damage_names_its_line(path, tmp_path):
    lines = path.read_bytes().splitlines(keepends=True)
    lines[99] = lines[99].replace(b'"0x', b'"0y', 1)
    assert 'in line 100: expected an address, and found "y"' in refusal(b"".join(lines), tmp_path)


def test_a_dump_of_recent_objects_is_refused(tmp_path):
    run("ruby", "-robjspace", "-e", """ObjectSpace.trace_object_allocations_start; GC.start
        $kept = Object.new
        File.open(ARGV[0], "w") { ObjectSpace.dump_all(output: _1, since: 1) }""",
        tmp_path / "recent")
    assert "without `since:`" in heap("summary", tmp_path / "recent", status=2)
