"""What must hold of a dump of programs/shop.rb, from any Ruby."""
import json

from tools.snapshot.dumps import NO_DISTANCE

UNKNOWN_INDEX = (1 << 32) - 1


def assert_is_the_file(view, path):
    """Each object has the size and the references that a plain parser finds."""
    lines = [line for line in map(json.loads, path.read_text().splitlines())
             if line["type"] not in ("ROOT", "SHAPE")]
    assert [(node.id, node.size,
             [view.nodes[to].id for _, label, to in node.edges if label != "class"])
            for node in view.nodes if node.class_name != "(synthetic)"] == [
        (int(line["address"], 16), line.get("memsize", 0),
         [int(each, 16) for each in line.get("references", [])]) for line in lines]


def assert_sizes_are_rubys(view, sizes):
    orders = view.all("Shop::Order")
    assert sum(order.size for order in orders) == sizes["orders"]
    assert sum(order.retained for order in orders) == sizes["orders"] + sizes["parts"]
    # Garbage also refers to the first order.
    array = view.holder(orders[0])
    assert array.retained == sum(sizes.values())
    assert {view.holder(each).id for each in orders} == {array.id}
    assert [label for _, label, _ in array.edges] == [*range(len(orders)), "class"]
    assert array in [view.nodes[to] for _, _, to in view.one("module Shop").edges]


def assert_classes_and_holders(view):
    assert view.one("Shop::Special").distance > 0  # it has a singleton class
    assert view.one("(anonymous subclass of Shop::Special)").distance > 0
    assert view.holder(view.one("Shop::Captured")).class_name == "(VM env)"
    assert view.one("Shop::Local").distance > 0
    assert view.one("Shop::Weak").distance == NO_DISTANCE
    assert [each.distance for each in view.all("Shop::Garbage")] == [NO_DISTANCE] * 100
    assert not view.all("(unknown class)")
    texts = {each.name for each in view.all("String")}
    assert {'quote " line\n escape \x1b', "x" * 1024 + "\u2026"} <= texts
    # The dump leaves out the number, so which variable has the string is unknown.
    assert set(view.fields(view.one("Shop::Mixed"))) == {UNKNOWN_INDEX, "class"}
