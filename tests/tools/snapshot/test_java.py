"""Dumps from Debian's JVM, judged by VisualVM's heap library and by the JVM's own histogram."""
import gzip
import re
import shutil

import pytest

from devtools import oracle
from support import BUILD, JITLAMP, run
from tools.snapshot import java_checks
from tools.snapshot.dumps import (NO_DISTANCE, QUICK_START, VISUALVM, View, added, compile_java,
                                  java_shop)
from tools.snapshot.heaps import heap, heap_json
from tools.snapshot.compare import dump

ORDERS = 20_000


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return compile_java(tmp_path_factory.mktemp("classes"))


@pytest.fixture(scope="module")
def dumps(classes, tmp_path_factory):
    """The second has twice the orders, and the JVM has compressed it."""
    directory = tmp_path_factory.mktemp("dumps")
    with java_shop(classes, ORDERS) as jvm:
        first = jvm.dump(directory / "first.hprof")
        jvm.add_orders()
        return first, jvm.dump(directory / "second.hprof.gz", "-gz=1")


@pytest.fixture(scope="module")
def view(dumps):
    return View(dumps[0])


def departures(view):
    """The ids of the objects whose retained sizes VisualVM gives otherwise. It lets a weak
    reference or garbage take an object from its one strong holder, ignores the finalizers' queue,
    and has other sizes and holders for classes."""
    odd = set()
    for at, node in enumerate(view.nodes):
        holds_weakly = node.distance == NO_DISTANCE or node.name == "java.lang.ref.Finalizer"
        for is_weak, _, target in node.edges:
            odd |= {target} if is_weak or holds_weakly else set()
            odd |= {at} if view.nodes[target].class_name.startswith("class ") else set()
    with_holders = set()
    for at in odd:
        while at not in with_holders:
            with_holders.add(at)
            at = view.nodes[at].dominator
    return {view.nodes[at].id for at in with_holders}


def test_sizes_equal_visualvms(view, dumps, classes, tmp_path):
    path = shutil.copy(dumps[0], tmp_path)  # VisualVM leaves a cache beside it
    lines = run("java", *QUICK_START, "-cp", f"{classes}:{VISUALVM}", "Judge", path).splitlines()
    theirs = {int(address): (int(size), int(retained), name)
              for address, size, retained, name in map(str.split, lines)}
    ours = {node.id: node for node in view.nodes
            if node.class_name != "(synthetic)" and not node.class_name.startswith("class ")}
    assert {at: (size, name) for at, (size, _, name) in theirs.items()} == {
        at: (node.size, node.class_name) for at, node in ours.items()}
    skipped = departures(view)
    judged = [node for node in ours.values() if node.distance > 0 and node.id not in skipped]
    assert len(judged) > 0.98 * len(ours)
    assert [node for node in judged if node.retained != theirs[node.id][1]] == []
    assert view.fields(view.one("class Shop"))["orders"] in judged


@pytest.mark.parametrize("options", [
    [], ["-XX:-UseCompressedOops"], ["-XX:-UseCompressedOops", "-XX:-UseCompressedClassPointers"],
    ["-XX:ObjectAlignmentInBytes=32", "-XX:-CompactStrings"], ["-XX:+UseZGC", "-Xmx256m"],
], ids=" ".join)
def test_sizes_equal_the_jvms(options, classes, tmp_path):
    with java_shop(classes, 100, *options) as jvm:
        view = View(jvm.dump(tmp_path / "dump"))
        java_checks.assert_sizes_are_the_jvms(view, jvm.jcmd("GC.class_histogram"))
    java_checks.assert_fields_and_texts(view)


def test_threads_have_names_and_frames(view):
    java_checks.assert_threads(view)


def test_each_kind_of_reference(view):
    java_checks.assert_references(view)


def test_a_summary_equals_the_full_analysis(dumps):
    assert dump(dumps[0], "summary", threads=1)[:2] == dump(dumps[0], "nodes")[:2]
    assert "note" not in heap_json("summary", dumps[0])


def test_compressed_and_piped(dumps, tmp_path):
    plain = tmp_path / "plain"
    plain.write_bytes(gzip.decompress(dumps[1].read_bytes()))
    expected = heap("top", plain, "--json")
    assert heap("top", dumps[1], "--json") == expected
    for line in ('cat "$1"', 'zstd -c "$1"', 'lz4 -c "$1"', 'cat "$2"'):
        line += ' | "$0" heap top - --json'
        assert run("sh", "-c", line, JITLAMP, plain, dumps[1]) == expected
    assert "set TMPDIR" in heap("top", dumps[1], status=2, env={"TMPDIR": str(tmp_path / "absent")})


def test_every_command(dumps, tmp_path):
    first, second = dumps
    assert re.search(r"\.orders +-> java\.util\.HashMap @", heap("paths", first, "Shop$Order"))
    assert re.search(r"\.orders +-> java\.util\.HashMap @", heap("suspects", first))
    assert added("Shop$Order", first, second) == (ORDERS, 0)
    heap("report", first, "-o", tmp_path / "report.html")
    assert "Shop$Order" in (tmp_path / "report.html").read_text()


def test_devtools_opens_a_shrunk_dump(dumps, view, tmp_path):
    made = heap_json("shrink", dumps[0], "-o", tmp_path / "small")
    theirs = oracle.analyse(BUILD, "nodes", tmp_path / "small")
    assert theirs["warnings"] == []
    assert theirs["total_size"] == made["total_size"] == sum(node.size for node in view.nodes)
    rows = {row["name"]: row["retained_size"] for row in theirs["classes"]}
    assert all(rows[name] == view.one(name).retained for name in ("class Shop", "Shop$Local"))


@pytest.mark.parametrize("which", [0, 1], ids=["plain", "gzip"])
def test_a_cut_says_what_was_read(which, dumps, tmp_path):
    data, path = dumps[which].read_bytes(), tmp_path / "cut"
    path.write_bytes(data[:len(data) * 9 // 10])
    found = re.search(r'is cut short at byte \d+.*\. Read (\d+) objects\. '
                      r'They take \d+ bytes: \d+% "',
                      heap("summary", path, status=2))
    assert 1000 < int(found[1]) < heap_json("summary", dumps[which])["nodes"]
    path.write_bytes(data[:-3])
    assert "is cut short" in heap("top", path, status=2)
    path.write_bytes(data[:5000])
    assert "before its first object" in heap("summary", path, status=2)
