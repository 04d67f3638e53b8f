"""Planted leaks are named with their holders, from one snapshot and from two."""
import json

import pytest

from adapters.lua.drive import HERE, LUA, LUAJIT, PROGRAMS, classes, heap

COUNT = 3000
# For each kind, the class that piles up and the reference that holds it.
LEAKS = json.loads((HERE / "leaks.json").read_text())


def is_named(leak, finding):
    piles_up, holder = leak
    return (finding["class"].startswith(piles_up) and
            holder in [step["edge"] for step in finding["path"]])


def plant(runtime, kind, directory):
    paths = directory / "first.heapsnapshot", directory / "second.heapsnapshot"
    runtime.run(PROGRAMS / "leaks.lua", kind, COUNT, *paths)
    return paths


@pytest.mark.parametrize("kind", LEAKS)
def test_the_leak_is_the_only_suspect_and_is_what_grew(runtime, kind, tmp_path):
    first, second = plant(runtime, kind, tmp_path)
    [suspect] = heap("suspects", second)["suspects"]
    assert is_named(LEAKS[kind], suspect), suspect
    assert suspect["count"] == 2 * COUNT

    difference = heap("diff", first, second)
    assert difference["compared_by"] == "path"
    [orders] = [each for each in difference["classes"] if each["name"] == "Order"]
    assert (orders["added_count"], orders["removed_count"]) == (COUNT, 0)
    assert is_named(LEAKS[kind], difference["paths"][0]), difference["paths"][0]


def test_a_value_that_refers_to_its_weak_key_leaks_in_luajit_only(tmp_path):
    [suspect] = heap("suspects", plant(LUAJIT, "weak_keys", tmp_path)[1])["suspects"]
    assert is_named(("Order", "owners"), suspect), suspect
    assert "Order" not in classes(plant(LUA, "weak_keys", tmp_path)[1])
