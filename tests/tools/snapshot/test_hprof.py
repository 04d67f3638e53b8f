"""The corners of the hprof format, in files that are made by hand."""
import os

import pytest

from tools.snapshot.dumps import NO_DISTANCE, View
from tools.snapshot.heaps import heap, heap_json
from tools.snapshot.hprof import BYTE, OBJECT, Hprof, java_8, record, u4


def written(data, tmp_path):
    (tmp_path / "dump").write_bytes(data)
    return tmp_path / "dump"


@pytest.mark.parametrize("id_size, sizes", [(4, [24, 16, 24]), (8, [48, 32, 40])])
def test_32_and_64_bits_with_strings_of_chars(id_size, sizes, tmp_path):
    view = View(written(java_8(id_size).whole(), tmp_path))
    box, items = view.one("Box"), view.one("java.lang.Object[]")
    assert [items.size, box.size, view.fields(box)["item"].size] == sizes
    assert set(view.fields(items)) == {0, 2}
    assert view.holder(items).name == "Box.run(Box.java:12)"
    assert view.holder(view.holder(items)).name == '(thread "main")'
    assert view.one("java.lang.Object").distance == NO_DISTANCE


def test_the_order_of_records_does_not_matter(tmp_path):
    dump = java_8(8)
    expected = heap_json("summary", written(dump.whole(), tmp_path))
    top, dump.top = dump.top, []
    segments = b"".join(record(0x1c, each) for each in reversed(dump.heap))
    data = dump.opening() + segments + b"".join(reversed(top)) + record(0x2c, b"")
    assert heap_json("summary", written(data, tmp_path)) == expected
    dump.top = top
    unsegmented = dump.opening("1.0.1") + record(0x0c, b"".join(dump.heap))
    assert heap_json("summary", written(unsegmented, tmp_path)) == expected


def test_what_is_unknown_is_noted(tmp_path):
    dump = java_8(8, has_unsafe=False)
    dump.instance(0x999000, bytes(4))
    summary = heap_json("summary", written(dump.whole(), tmp_path))
    assert "assume headers of 12 bytes and references of 4" in summary["note"]
    assert "lacks the classes of 1 objects" in summary["note"]
    assert "(unknown class)" in {row["name"] for row in summary["classes"]}


@pytest.mark.parametrize("arrays_per_segment", [1, 3], ids=["segments", "a length that wraps"])
def test_past_4_gb(arrays_per_segment, tmp_path):
    """The arrays' contents are holes in the file."""
    dump, length = java_8(8), (1 << 31) - 8
    rest, dump.heap = dump.heap, []
    arrays = [dump.array(BYTE, length, b"") for _ in range(3)]
    heads, dump.heap = dump.heap, rest
    dump.add_class("Cache", statics=[(f"part{at}", OBJECT, dump.ids(array))
                                     for at, array in enumerate(arrays)])
    with open(tmp_path / "dump", "wb") as file:
        file.write(dump.opening())
        for at, head in enumerate(heads):
            if at % arrays_per_segment == 0:
                file.write(record(0x1c, b"", arrays_per_segment * (len(head) + length) % (1 << 32)))
            file.write(head)
            file.seek(length, os.SEEK_CUR)
        file.write(record(0x1c, b"".join(dump.heap)) + record(0x2c, b""))
    view = View(tmp_path / "dump")
    cache = view.one("class Cache")
    assert cache.retained - cache.size == 3 * (24 + length)
    assert view.one("java.lang.String").name == "main"


def test_a_segment_whose_length_was_never_filled_in(tmp_path):
    dump = java_8(8)
    data = dump.opening() + record(0x1c, b"".join(dump.heap), 0)
    refusal = heap("summary", written(data, tmp_path), status=2)
    assert f"is cut short at byte {len(data)}. Read 16 objects" in refusal


@pytest.mark.parametrize("damage, message", [
    (lambda dump: dump.heap.append(b"\x77" + bytes(40)), "a record in the heap has an unknown tag"),
    (lambda dump: dump.top.append(record(0x77, b"")), "a record has an unknown tag"),
    (lambda dump: dump.array(3, 0, b""), "an array has elements of an unknown type"),
    (lambda dump: dump.array(BYTE, 4, b""), "a record runs past the end of its segment"),
    (lambda dump: dump.add_class("Odd", fields=[("field", 77)]), "a field of an unknown type"),
    (lambda dump: dump.add_class("Loop", dump.address + 24), "a class is its own superclass"),
    (lambda dump: dump.instance(dump.add_class("Empty"), u4(1)),
     "has 4 bytes of fields, and its class has 0"),
    (lambda dump: setattr(dump, "id_size", 5), "ids a size other than 4 or 8"),
])
def test_damage_is_named(damage, message, tmp_path):
    dump = Hprof()
    damage(dump)
    refusal = heap("top", written(dump.whole(), tmp_path), status=2)
    assert "is damaged" in refusal and message in refusal
