"""Usage: libraries.py DIRECTORY

For each kind of work with NumPy, pandas or Arrow, writes KIND.heapsnapshot while its result is
alive. Prints, as JSON, what tracemalloc counts at each snapshot, plus what Arrow's own allocator
does, which tracemalloc cannot see. The kind "nothing" has only the imports.
"""
import gc
import importlib.util
import io
import json
import os
import sys
import tracemalloc

import numpy
import pandas

import jitlamp

ROWS = 40_000
pyarrow = importlib.util.find_spec("pyarrow") and importlib.import_module("pyarrow")


def orders():
    numbers = numpy.arange(ROWS)
    return pandas.DataFrame({
        "number": numbers * 7919 % ROWS, "price": numbers / 3, "shop": numbers % 50,
        "customer": [f"customer {number}" for number in range(ROWS)],
        "time": pandas.to_datetime(numbers, unit="s")})


def from_csv():
    text = "".join(f"{number},{number / 7},street {number}\n" for number in range(ROWS))
    return pandas.read_csv(io.StringIO("id,price,address\n" + text))


def looked_up():
    series = pandas.Series(1.5, index=numpy.arange(10 * ROWS) * 7919 % 1_000_003)
    assert series.loc[7919] == 1.5
    return series


def grouped():
    groups = orders().groupby("shop")
    return groups, groups["price"].sum(), groups.indices


def merged():
    table = orders()
    return table.merge(table, on="number").astype({"shop_x": "category"})


def arrow_table():
    return pyarrow.table({"number": range(5 * ROWS), "tags": [["a", "bc"], None] * (5 * ROWS // 2)})


def arrow_stream():
    sink, table = pyarrow.BufferOutputStream(), arrow_table()
    with pyarrow.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table, max_chunksize=10_000)
    return pyarrow.ipc.open_stream(sink.getvalue()).read_all()


KINDS = {
    "views": lambda: [numpy.arange(200_000).reshape(400, 500).T[::2] for _ in range(10)],
    "small arrays": lambda: [numpy.zeros((2, 3)) for _ in range(ROWS)],
    "array of objects": lambda: numpy.array([[str(number)] for number in range(ROWS)], object)[::2],
    "arrays over bytes": lambda: [numpy.frombuffer(bytes(1 << 20)) for _ in range(10)],
    "masked array": lambda: numpy.ma.masked_less(numpy.arange(1e6), 5),
    "numeric frames": lambda: [pandas.DataFrame(numpy.ones((20_000, 8))) * 2 for _ in range(10)],
    "small frames": lambda: [pandas.DataFrame([[at, 1.5]]) for at in range(500)],
    "head of a frame": lambda: orders().iloc[:10],
    "frame from CSV": from_csv,
    "index that was searched": looked_up,
    "groups": grouped,
    "merge": merged,
}
ARROW_KINDS = {
    "Arrow table": arrow_table,
    "slices of a table": lambda: list(map(arrow_table().slice, range(20))),
    "record batches": lambda: arrow_table().to_batches(20_000),
    "Arrow stream": arrow_stream,
    "Arrow over NumPy": lambda: pyarrow.array(numpy.arange(1e6)),
    "Arrow over bytes": lambda: pyarrow.py_buffer(bytes(5 << 20)).slice(10),
    "Arrow dictionary": lambda: pyarrow.DictionaryArray.from_arrays(
        [0], [f"{number:100}" for number in range(ROWS)]),
}


def main(directory):
    kinds = {**KINDS, **(ARROW_KINDS if pyarrow else {})}
    for make in kinds.values():  # so that what they import is there from the start
        make()
    tracemalloc.start()
    counted = {}
    for kind, make in {"nothing": list, **kinds}.items():
        kept = make()
        gc.collect()
        counted[kind] = tracemalloc.get_traced_memory()[0]
        counted[kind] += pyarrow.total_allocated_bytes() if pyarrow else 0
        jitlamp.heap_snapshot(os.path.join(directory, f"{kind}.heapsnapshot"))
        del kept
    print(json.dumps(counted))


if __name__ == "__main__":
    main(*sys.argv[1:])
