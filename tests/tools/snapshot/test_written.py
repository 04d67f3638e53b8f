"""`jitlamp heap` finds in the files of jitlamp's own writer what the host meant."""
import json
import os
import re
import time

import pytest

from runtime.heap.ffi import INTERNAL, OBJECT, OMIT_STRINGS, PROPERTY, write
from support import BUILD, JITLAMP, run
from tools.snapshot.heaps import heap, heap_json
from tools.snapshot.compare import assert_equal_to_devtools

LEAKY = BUILD / "examples/heap/leaky"


def server(sessions, first_id=None, step=64):
    """A cache of sessions by key, each with a token, and with a profile in a weak map. `step` moves
    the objects, and may reverse their order."""
    def address(number):
        return (1 << 30) + step * number

    def thing(number, name, size, *calls):
        described = ("string", name, len(name)) if "secret" in name else ("object", OBJECT, name)
        made[address(number)] = [(*described, size, first_id + number if first_id else 0), *calls]
        return address(number)

    made, keys, entries = {}, [], []
    for at in sessions:
        token = thing(3 * at + 3, f"secret {at}", 30)
        session = thing(3 * at + 4, "Session", 100, ("field", PROPERTY, "token", token))
        keys.append(("key", PROPERTY, f"secret{at:04}", 10, session))
        entries.append(("weak_entry", session, thing(3 * at + 5, "Profile", 500)))
    top = thing(0, "Globals", 8, ("field", PROPERTY, "cache", thing(1, "Table", 16, *keys)),
                ("field", PROPERTY, "profiles", thing(2, "WeakMap", 24, *entries)))
    return {0: [("field", INTERNAL, "globals", top)], **made}


def changes(found):
    return {row["name"]: (row["added_count"], row.get("removed_count")) for row in found["classes"]}


def test_the_figures_are_the_hosts_and_devtools(tmp_path):
    path = write(tmp_path / "heap", server(range(50)))
    assert_equal_to_devtools(path)
    assert [(row["name"], row["count"], row["retained_size"])
            for row in heap_json("summary", path)["classes"]] == [
        ("Globals", 1, 31548), ("Table", 1, 31516), ("Session", 50, 31500), ("Profile", 50, 25000),
        ("(string)", 50, 1500), ("WeakMap", 1, 24)]
    assert [group["count"] for group in heap_json("paths", path, "Profile")["paths"]] == [50]


@pytest.mark.parametrize("flags", [0, OMIT_STRINGS])
@pytest.mark.parametrize("first_id, method, pair", [(1, "id", (160, 10)), (None, "path", (150, 0))])
def test_diff_when_objects_move(first_id, method, pair, flags, tmp_path):
    paths = [write(tmp_path / f"heap{step}", server(sessions, first_id, step), flags=flags)
             for sessions, step in ((range(50), 64), (range(10, 210), -8), (range(10, 190), 24))]
    found = heap_json("diff", *paths[:2])
    assert found["compared_by"] == method
    assert changes(found) == dict.fromkeys(["Session", "Profile", "(string)"], pair)
    group, = found["paths"]
    assert (group["class"], group["count"]) == ("Session", pair[0])
    assert group["path"][2]["edge"] == "cache"
    assert changes(heap_json("diff", *paths))["Session"] == (pair[0] - 20, None)


@pytest.mark.parametrize("first_id", [1, None])
def test_diff_puts_the_files_in_the_order_of_their_times(first_id, tmp_path):
    def time_of(path):
        return json.loads(path.read_text())["snapshot"]["jitlamp"]["time"]

    start = time.time_ns() // 10 ** 6
    first = write(tmp_path / "8", server(range(50), first_id))
    while time.time_ns() // 10 ** 6 <= time_of(first):
        continue
    second = write(tmp_path / "10", server(range(60), first_id))
    assert start <= time_of(first) < time_of(second) <= time.time_ns() // 10 ** 6
    os.utime(second, (1, 1))
    assert changes(heap_json("diff", second, first))["Session"] == (10, 0)
    assert "Are the files in order" not in heap("diff", first, second)
    heap("shrink", first, "-o", tmp_path / "small")
    assert time_of(tmp_path / "small") == time_of(first)


def test_the_ids_of_another_process_are_not_trusted(tmp_path):
    paths = [write(tmp_path / f"heap{first_id}", server(range(count), first_id))
             for count, first_id in ((50, 1), (60, 2))]
    assert "not those of one process" in heap("diff", *paths)
    assert changes(heap_json("diff", *paths))["Session"] == (10, 0)


def test_keys_that_were_left_out_are_no_field(tmp_path):
    path = write(tmp_path / "heap", server(range(10)), flags=OMIT_STRINGS)
    assert re.search(r"\.cache +-> Table @\d+\n +\[\*\] +-> Session", heap("suspects", path))


def test_the_hosts_note_is_shown_and_outlasts_shrinking(tmp_path):
    note = "Sizes of tables are estimates. " * 10 + "\x1b[2J"
    path = write(tmp_path / "heap", server(range(10)), note=note.encode(), flags=OMIT_STRINGS)
    printed = note.replace("\x1b", r"\x1b")
    heap("shrink", path, "-o", tmp_path / "small")
    for each in (path, tmp_path / "small"):
        assert f"\nThe runtime notes: {printed}\n" in heap("summary", each)
        assert heap_json("summary", each)["note"] == printed
        assert json.loads(each.read_text())["snapshot"]["jitlamp"]["strings_omitted"]


def test_the_examples_leak_is_found_through_a_fork_and_a_compressing_sink():
    text = run("sh", "-c", '"$0" --fork --omit-strings 1000 - | "$1" heap suspects -',
               LEAKY, JITLAMP)
    assert re.match(r"Suspect 1: 1,000 on_shutdown\(\) objects hold .*\n.*\n"
                    r"They are kept alive by the List @5, in the field `listeners`", text)
