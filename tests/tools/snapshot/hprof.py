"""Writes hprof files by hand, for what no JVM here can write. As a program, it writes small dumps
for the fuzzer and the C tests. Usage: hprof.py DIRECTORY"""
import json
import struct
import sys
from pathlib import Path

OBJECT, CHAR, BYTE, INT = 2, 5, 8, 10
TYPE_NAMES = "BOOLEAN CHAR FLOAT DOUBLE BYTE SHORT INT LONG OBJECT".split()


def u4(*numbers):
    return b"".join(struct.pack(">I", number) for number in numbers)


def record(tag, body, length=None):
    return bytes([tag]) + u4(0, len(body) if length is None else length) + body


class Hprof:
    """`top` has the records before the heap, and `heap` those in it."""

    def __init__(self, id_size=8):
        self.id_size, self.top, self.heap = id_size, [], []
        self.strings, self.address = {}, 0x1000

    def ids(self, *numbers):
        return b"".join(number.to_bytes(self.id_size, "big") for number in numbers)

    def string(self, text):
        if text not in self.strings:
            self.strings[text] = len(self.strings) + 1
            self.top.append(record(1, self.ids(self.strings[text]) + text.encode()))
        return self.ids(self.strings[text])

    def add(self, tag, body):
        self.address += 24
        self.heap.append(bytes([tag]) + self.ids(self.address) + u4(0) + body)
        return self.address

    def add_class(self, name, superclass=0, statics=(), fields=()):
        """A static field is (name, type, bytes), and another is (name, type). A class's serial
        number is its address."""
        lists = b"".join(struct.pack(">H", len(each)) + b"".join(
            self.string(field) + bytes([kind]) + b"".join(value) for field, kind, *value in each)
            for each in ((), statics, fields))
        address = self.add(0x20, self.ids(superclass, 0, 0, 0, 0, 0) + u4(0) + lists)
        name = self.string(name)
        self.top.append(record(2, u4(address) + self.ids(address) + u4(0) + name))
        return address

    def instance(self, owner, values):
        return self.add(0x21, self.ids(owner) + u4(len(values)) + values)

    def object_array(self, owner, *items):
        return self.add(0x22, u4(len(items)) + self.ids(owner, *items))

    def array(self, kind, length, values):
        return self.add(0x23, u4(length) + bytes([kind]) + values)

    def root(self, tag, address, rest=b""):
        self.heap.append(bytes([tag]) + self.ids(address) + rest)

    def opening(self, version="1.0.2"):
        return f"JAVA PROFILE {version}\0".encode() + u4(self.id_size, 0, 0) + b"".join(self.top)

    def whole(self):
        return self.opening() + record(0x1c, b"".join(self.heap)) + record(0x2c, b"")


def java_8(id_size, has_unsafe=True):
    """A thread called "main", whose frame holds an array with a Box and a weak reference."""
    dump = Hprof(id_size)
    base = dump.add_class("java/lang/Object")
    if has_unsafe:
        dump.add_class("sun/misc/Unsafe", base, [
            ("ARRAY_OBJECT_INDEX_SCALE", INT, u4(id_size)),
            *((f"ARRAY_{name}_BASE_OFFSET", INT, u4(3 * id_size)) for name in TYPE_NAMES)])
    string = dump.add_class("java/lang/String", base, fields=[("value", OBJECT), ("hash", INT)])
    thread = dump.add_class("java/lang/Thread", base, fields=[("name", OBJECT)])
    reference = dump.add_class("java/lang/ref/Reference", base,
                               fields=[("referent", OBJECT), ("next", OBJECT)])
    box = dump.add_class("Box", base, fields=[("count", INT), ("item", OBJECT)])
    name = dump.instance(string, dump.ids(dump.array(CHAR, 4, "main".encode("utf-16-be"))) + u4(0))
    dump.root(8, dump.instance(thread, dump.ids(name)), u4(1, 1))
    items = dump.object_array(
        dump.add_class("[Ljava/lang/Object;", base),
        dump.instance(box, u4(7) + dump.ids(dump.array(BYTE, 9, bytes(9)))), 0,
        dump.instance(dump.add_class("java/lang/ref/WeakReference", reference),
                      dump.ids(dump.instance(base, b""), 0)))
    dump.root(3, items, u4(1, 0))
    dump.root(1, name, dump.ids(0))
    names = b"".join(map(dump.string, ("run", "()V", "Box.java")))
    dump.top += [record(4, dump.ids(1) + names + u4(box, 12)), record(5, u4(1, 1, 1) + dump.ids(1))]
    return dump


def small_ruby_dump():
    lines = [
        {"type": "ROOT", "root": "vm", "references": ["0x28", "0x50"]},
        {"address": "0x1", "type": "SHAPE", "id": 5, "parent_id": 0, "edge_name": "@items"},
        {"address": "0x28", "type": "CLASS", "name": "Box", "memsize": 400},
        {"address": "0x50", "type": "OBJECT", "shape_id": 5, "class": "0x78", "ivars": 1,
         "references": ["0xa0"], "file": "box.rb", "line": 3, "memsize": 40,
         "flags": {"old": True}},
        {"address": "0x78", "type": "CLASS", "superclass": "0x28", "singleton": True},
        {"address": "0xa0", "type": "ARRAY", "length": 2, "references": ["0xc8", "0xf0"],
         "memsize": 40},
        {"address": "0xc8", "type": "STRING", "value": "text\n", "memsize": 40},
        {"address": "0xf0", "type": "IMEMO", "imemo_type": "env", "memsize": 72}]
    return "".join(json.dumps(line, separators=(", ", ":")) + "\n" for line in lines)


if __name__ == "__main__":
    for size in (4, 8):
        Path(sys.argv[1], f"small-{size}.hprof").write_bytes(java_8(size).whole())
    Path(sys.argv[1], "small-ruby.json").write_text(small_ruby_dump())
