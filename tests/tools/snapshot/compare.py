"""Comparing all that the C interface gives of a snapshot with what DevTools' engine does."""
import json

from devtools import oracle
from support import BUILD, run
from tools.snapshot.heaps import DUMP

ROW = ("name", "count", "shallow_size", "retained_size", "distance")
COLUMNS = ("ids", "self_sizes", "dominators", "retained_sizes", "distances")


def text_of(name):
    """The dump has a character for each byte."""
    return name.encode("latin-1").decode("utf-8", "surrogatepass")


def dump(path, mode, threads=0):
    totals, rows, nodes = json.loads(run(DUMP, path, threads, mode))
    return totals, sorted((text_of(name), *rest) for name, *rest in rows), nodes


def assert_same_column(name, ours, theirs):
    assert len(ours) == len(theirs)
    wrong = [(node, our, their) for node, (our, their) in enumerate(zip(ours, theirs))
             if our != their]
    assert not wrong[:5], f"{name} differ at {len(wrong)} nodes"


def assert_equal_to_devtools(path, mode="edges"):
    """Returns what DevTools found."""
    theirs = oracle.analyse(BUILD, mode, path)
    totals, rows, nodes = dump(path, mode)
    assert totals == [theirs["nodes"], theirs["edges"], theirs["total_size"]]
    for at, column in enumerate(COLUMNS):
        assert_same_column(column, [node[at] for node in nodes], theirs[column])
    if mode == "edges":
        for at, column in ((5, "names"), (6, "class_names")):
            assert_same_column(column, [text_of(node[at]) for node in nodes],
                               [name.replace("\0", r"\x00") for name in theirs[column]])
        assert_same_column(
            "references", [[(edge[0], edge[2]) for edge in node[7]] for node in nodes],
            [[(edge[0] == "weak", edge[2]) for edge in edges] for edges in theirs["references"]])
    assert rows == sorted(tuple(row[field] for field in ROW) for row in theirs["classes"])
    assert dump(path, "summary", threads=1) == (totals, rows, [])
    return theirs
