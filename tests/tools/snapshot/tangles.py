"""Seeded graphs that meet every one of DevTools' rules, in ways that real heaps seldom do."""
import random

from tools.snapshot.heaps import EDGE_FIELDS, EDGE_TYPES, NODE_FIELDS, NODE_TYPES, Graph

NAMES = {
    "object": ["Object"] * 8 + ["Array", "Point", "<p id=a>", "<p>"],
    "native": ["<div id=a>", "<div>", "<a href=b>", "Node", "system / ExternalStringData"],
    "hidden": ["system / NativeContext", "system / Map"],
    "array": ["(map descriptors)", ""],
    "synthetic": ["(GC roots)", "(Document DOM trees)"],
}
KINDS = ["object"] * 6 + ["native", "hidden", "array"] * 2 + NODE_TYPES + ["Main.Own{Int}"]
FIELDS = ["a", "b", "c", "", "__proto__", "x,y", "it's", "new\nline{", "😀" * 30, "é" * 70, "4", "7",
          "sloppy_function_map"]
LINKS = ["property"] * 8 + EDGE_TYPES + ["binding"]


def add_pair(graph, choose, key, value, table):
    """Most of these names are V8's for a weak map's entry, and the others just miss."""
    name = (f" / part of key (K @{graph.id_of(key)}) -> value (V @{graph.id_of(value)}) "
            f"pair in WeakMap (table @{graph.id_of(table)})")
    old, new = choose([("", "")] * 6 + [("(K @", "(K"), ("(V ", "(\nV "), ("(K", "(K @1) -> ("),
                                        ("(V @", "(V"), ("table @", "table @x")])
    graph.link(key, value, "1" + name.replace(old, new), "internal")
    graph.link(table, value, "22" + name.replace(old, new), "internal")


def tangle(seed, path):
    generator = random.Random(seed)
    choose, count = generator.choice, 2500
    graph = Graph(has_top=False)
    for _ in range(count - 1):
        kind = choose(KINDS)
        graph.add(choose(NAMES.get(kind, ["name"])), choose([0, 8, 24, 1000]), kind,
                  detachedness=choose([0] * 8 + [1, 2]))
    for node in generator.sample(range(count), count // 20):
        graph.locations.append((node, choose([1, 2]), choose([0, 9]), 4))

    synthetic = [node for node in range(1, count) if graph.nodes[node]["name"] == "(GC roots)"]
    for target in generator.sample(range(1, count) if seed % 4 else synthetic, 8):
        kind = choose(["element", "element", "shortcut", "weak"])
        graph.link(0, target, 1 if kind == "element" else "root", kind)
    reach, density = choose([4, 40, count]), choose([0.3, 1, 3])
    links = [(max(1, node - generator.randint(1, reach)), node) for node in range(1, count)
             if generator.random() < 0.98]
    for _ in range(int(count * density)):
        source = generator.randrange(1, count)
        links.append((source, max(1, (source + generator.randint(-reach, reach)) % count)))
    generator.shuffle(links)
    for source, target in links:
        kind = choose(LINKS)
        name = generator.randrange(9) if kind in ("element", "hidden") else choose(FIELDS)
        graph.link(source, target, name, kind)
    for _ in range(count // 10):
        add_pair(graph, choose, *generator.sample(range(1, count), 3))

    def shuffled(names):
        return generator.sample(names, len(names))

    return graph.write(
        path, node_fields=shuffled(NODE_FIELDS[:7 - seed % 3]), edge_fields=shuffled(EDGE_FIELDS),
        node_types=shuffled(NODE_TYPES + ["Main.Own{Int}"]),
        edge_types=shuffled(EDGE_TYPES + ["binding"]), extra_native_bytes=seed)
