"""The oracle itself, on a graph that is small enough to work out on paper."""
import json

import pytest

from devtools import oracle
from support import BUILD

META = {"node_fields": ["type", "name", "id", "self_size", "edge_count"],
        "node_types": [["synthetic", "object"]],
        "edge_fields": ["type", "name_or_index", "to_node"],
        "edge_types": [["element", "property", "weak"]]}


def diamond(path, last_id=9):
    """The root holds Top, which holds two Sides, which both hold Bottom."""
    nodes = [0, 0, 1, 0, 1, 1, 1, 3, 10, 2, 1, 2, 5, 20, 1, 1, 2, 7, 30, 1, 1, 3, last_id, 40, 0]
    edges = [0, 1, 5, 1, 4, 10, 1, 4, 15, 1, 4, 20, 1, 4, 20]
    path.write_text(json.dumps({
        "snapshot": {"meta": META, "node_count": 5, "edge_count": 5}, "nodes": nodes,
        "edges": edges, "strings": ["", "Top", "Side", "Bottom", "down"]}))
    return path


def test_a_diamond(tmp_path):
    found = oracle.analyse(BUILD, "edges", diamond(tmp_path / "diamond"))
    assert (found["nodes"], found["edges"], found["total_size"]) == (5, 5, 100)
    assert found["dominators"] == [0, 0, 1, 1, 1]
    assert found["retained_sizes"] == [100, 100, 20, 30, 40]
    assert found["distances"][1:] == [1, 2, 2, 3]
    assert found["references"][2] == [["property", "down", 4]]
    assert {row["name"]: (row["count"], row["retained_size"]) for row in found["classes"]} == {
        "Top": (1, 100), "Side": (2, 50), "Bottom": (1, 40)}
    assert found["warnings"] == []


def test_a_difference(tmp_path):
    rows = oracle.analyse(BUILD, "diff", diamond(tmp_path / "old"), diamond(tmp_path / "new", 11))
    assert [(row["name"], row["added_count"], row["removed_size"]) for row in rows] == [
        ("Bottom", 1, 40)]


def test_a_file_that_is_cut_short_is_refused(tmp_path):
    path = diamond(tmp_path / "cut")
    path.write_text(path.read_text()[:-80])
    with pytest.raises(oracle.Refused, match="end of input"):
        oracle.analyse(BUILD, "summary", path)
