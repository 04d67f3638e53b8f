"""DevTools opens what `shrink` writes, and finds the same sizes in it."""
import json
import stat

import pytest

from devtools import oracle
from support import BUILD, JITLAMP, ROOT, run
from tools.snapshot.dumps import View
from tools.snapshot.heaps import NODE_FIELDS, Graph, from_node, heap, heap_json, shop
from tools.snapshot.compare import dump
from tools.snapshot.tangles import tangle


def assert_keeps_the_largest(path, small, kept):
    totals, _, nodes = dump(path, "nodes")
    theirs = oracle.analyse(BUILD, "nodes", small)
    assert theirs["total_size"] == totals[2] and theirs["warnings"] == []
    ids = theirs["ids"]
    assert len(set(ids)) == len(ids) and oracle.NO_DISTANCE not in theirs["distances"]
    copies = dict(zip(ids, zip(theirs["self_sizes"], [ids[at] for at in theirs["dominators"]],
                               theirs["retained_sizes"])))
    largest = sorted(nodes[1:], key=lambda node: -node[3])
    for node_id, size, dominator, retained, _ in largest[:kept]:
        assert copies[node_id] == (size, nodes[dominator][0], retained)
    assert not any(node[0] in copies for node in largest[kept:])
    return theirs


def test_a_node_heap(tmp_path):
    path, = from_node(tmp_path, "zoo", 1000)
    made = heap_json("shrink", path)
    small = tmp_path / "zoo-0.small.heapsnapshot"
    assert made["file_size"] == small.stat().st_size < path.stat().st_size / 4
    assert made["kept"] > 2000 and stat.S_IMODE(small.stat().st_mode) == 0o600
    theirs = assert_keeps_the_largest(path, small, made["kept"])
    assert "{item, next}" in {row["name"] for row in theirs["classes"]}


@pytest.mark.parametrize("seed, keep", [(1, 1), (2, 300), (4, 1000), (7, 100_000)])
def test_a_tangle(seed, keep, tmp_path):
    path, small = tangle(seed, tmp_path / "tangle"), tmp_path / "small"
    kept = heap_json("shrink", path, "-o", small, "--keep", keep)["kept"]
    assert min(keep, 2500) // 4 <= kept <= keep
    assert_keeps_the_largest(path, small, kept)


def test_paths_keep_their_fields_and_the_rest_is_summed_by_class(tmp_path):
    small = tmp_path / "small"
    heap("shrink", shop().write(tmp_path / "shop"), "-o", small, "--keep=4")
    group, = heap_json("paths", small, "(more: Order)")["paths"]
    assert [step["edge"] for step in group["path"][-2:]] == ["orders", "(35 more)"]
    assert group["retained_size"] == 39727 - 100 - 1089 - 1088


def test_sizes_and_ids_past_32_bits_are_made_to_fit(tmp_path):
    graph = Graph()
    blob = graph.hold(graph.top, "blob", "Blob", 9 << 30, id=1 << 46)
    for at in range(5):
        graph.hold(blob, at, "Part", 2 << 30)
    heap("shrink", graph.write(tmp_path / "wide"), "-o", tmp_path / "small", "--keep=2")
    theirs = oracle.analyse(BUILD, "nodes", tmp_path / "small")
    assert theirs["total_size"] == 16 + (19 << 30) and len(set(theirs["ids"])) == theirs["nodes"]
    assert {row["name"]: row["retained_size"] for row in theirs["classes"]}["Blob"] == 19 << 30


@pytest.mark.parametrize("command", ["shrink", "report"])
def test_a_write_that_fails_leaves_the_old_file(command, tmp_path):
    path, output = shop().write(tmp_path / "shop"), tmp_path / "output"
    output.write_text("old")
    message = run("sh", "-c", 'trap "" XFSZ; ulimit -f 1; exec "$@"', "sh", JITLAMP, "heap",
                  command, path, "-o", output, status=2)
    assert f"cannot write {output}" in message
    assert output.read_text() == "old" and len(list(tmp_path.iterdir())) == 2


def scripts_by_class(path):
    view = View(path)
    return {node.name: view.fields(node)["script"].name for node in view.nodes
            if "script" in view.fields(node)}


def test_the_names_of_scripts_are_kept(tmp_path):
    """The second shrinking reads them as jitlamp's writer gives them."""
    (tmp_path / "cart.js").write_text("""globalThis.cart = new class Cart { items = Array(1e6) };
        require("v8").writeHeapSnapshot("whole")""")
    run("node", "cart.js", cwd=tmp_path)
    heap("shrink", tmp_path / "whole", "-o", tmp_path / "small", "--keep=20")
    heap("shrink", tmp_path / "small", "-o", tmp_path / "smaller", "--keep=10")
    assert scripts_by_class(tmp_path / "smaller")["Cart"] == str(tmp_path / "cart.js")


def test_a_script_that_a_location_points_to_and_resident_memory(tmp_path):
    graph = Graph()
    cart, script = graph.hold(graph.top, "cart", "Cart", 900), graph.add("cart.js", 0, "code")
    graph.locations = [(cart, 7, script * len(NODE_FIELDS), 2, 0)]
    document = graph.document(resident_bytes=5000)
    document["snapshot"]["meta"]["location_fields"].insert(2, "script_object_index")
    (tmp_path / "whole").write_text(json.dumps(document))
    heap("shrink", tmp_path / "whole", "-o", tmp_path / "small")
    assert scripts_by_class(tmp_path / "small") == {"Cart": "cart.js"}
    assert json.loads((tmp_path / "small").read_text())["snapshot"]["resident_bytes"] == 5000


@pytest.mark.parametrize("name, stem", [
    ("a.heapsnapshot.gz", "a"), ("a.hprof", "a"), ("a.1.hprof.zst", "a.1"), ("a.json.xz", "a"),
    ("a.lz4", "a"), ("a.bz2", "a"), ("a.json.old", "a.json.old"), (".json", ".json"),
    ("in.json/a", "in.json/a")])
def test_the_outputs_name_drops_the_inputs_endings(name, stem, tmp_path):
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes((ROOT / "tests/tools/snapshot/sample.heapsnapshot").read_bytes())
    assert heap_json("shrink", path)["output"] == f"{tmp_path}/{stem}.small.heapsnapshot"
