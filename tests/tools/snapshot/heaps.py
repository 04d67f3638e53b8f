"""Snapshots for the tests, from real node programs or made by hand, and ways to ask about them."""
import json
from pathlib import Path

from support import BUILD, JITLAMP, run

PROGRAMS = Path(__file__).resolve().parent / "programs"
DUMP = BUILD / "tests/tools/snapshot/snapshot_dump"

NODE_FIELDS = ["type", "name", "id", "self_size", "edge_count", "trace_node_id", "detachedness"]
NODE_TYPES = ["hidden", "array", "string", "object", "code", "closure", "regexp", "number",
              "native", "synthetic", "concatenated string", "sliced string", "symbol", "bigint",
              "object shape"]
EDGE_FIELDS = ["type", "name_or_index", "to_node"]
EDGE_TYPES = ["context", "element", "property", "internal", "hidden", "shortcut", "weak"]


def from_node(directory, program, requests, rounds=1):
    paths = [directory / f"{program}-{at}.heapsnapshot" for at in range(rounds)]
    run("node", PROGRAMS / "run.js", program, requests, *paths)
    return paths


def heap(*arguments, **options):
    return run(JITLAMP, "heap", *arguments, **options)


def heap_json(*arguments, **options):
    return json.loads(heap(*arguments, "--json", **options))


class Graph:
    """A node is its index in the file. The root is 0, and `top` is the program's global object."""

    def __init__(self, has_top=True):
        self.nodes, self.locations = [], []
        self.add("", 0, "synthetic")
        if has_top:
            self.top = self.add("global", 16)
            self.link(0, self.top, "global", "shortcut")

    def add(self, name, size, kind="object", **fields):
        self.nodes.append({"type": kind, "name": name, "id": 2 * len(self.nodes) + 1,
                           "self_size": size, "edges": [], **fields})
        return len(self.nodes) - 1

    def link(self, source, target, name, kind=None):
        kind = kind or ("element" if isinstance(name, int) else "property")
        self.nodes[source]["edges"].append({"type": kind, "name_or_index": name, "to": target})
        return target

    def hold(self, source, field, *node, **fields):
        return self.link(source, self.add(*node, **fields), field)

    def id_of(self, node):
        return self.nodes[node]["id"]

    def document(self, node_fields=NODE_FIELDS, edge_fields=EDGE_FIELDS, node_types=NODE_TYPES,
                 edge_types=EDGE_TYPES, **header):
        strings, nodes, edges = {}, [], []

        def number(name):
            return name if isinstance(name, int) else strings.setdefault(name, len(strings))

        for node in self.nodes:
            row = {**node, "type": node_types.index(node["type"]), "name": number(node["name"]),
                   "edge_count": len(node["edges"])}
            nodes += [row.get(field, 0) for field in node_fields]
            for edge in node["edges"]:
                row = {"type": edge_types.index(edge["type"]),
                       "name_or_index": number(edge["name_or_index"]),
                       "to_node": edge["to"] * len(node_fields)}
                edges += [row.get(field, 0) for field in edge_fields]
        meta = {"node_fields": node_fields, "edge_fields": edge_fields,
                "node_types": [node_types if each == "type" else "number" for each in node_fields],
                "edge_types": [edge_types if each == "type" else "number" for each in edge_fields],
                "location_fields": ["object_index", "script_id", "line", "column"]}
        return {"snapshot": {"meta": meta, "node_count": len(self.nodes),
                             "edge_count": len(edges) // len(edge_fields), **header},
                "nodes": nodes, "edges": edges,
                "locations": [value for node, *source in self.locations
                              for value in (node * len(node_fields), *source)],
                "strings": list(strings)}

    def write(self, path, **layout):
        path.write_text(json.dumps(self.document(**layout), separators=(",", ":")))
        return path


def shop(orders=40):
    """A small program: orders in a table, a few of them also in a list of recent ones."""
    graph = Graph()
    table = graph.hold(graph.top, "orders", "Table", 100)
    recent = graph.hold(graph.hold(graph.top, "ui", "View", 30), "recent", "List", 20)
    for at in range(orders):
        order = graph.hold(table, at, "Order", 50)
        graph.hold(order, "note", f"note {at}", 1000 + at, "string")
        if at < 3:
            graph.link(recent, order, at)
    for at in range(2):
        graph.hold(recent, 10 + at, "Order", 50)
    return graph
