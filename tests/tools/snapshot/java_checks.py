"""What must hold of a dump of java/Shop.java, from any JVM."""
import re

from tools.snapshot.dumps import JAVA_SOURCES, NO_DISTANCE

PRIMITIVES = dict(zip("ZCFDBSIJ", "boolean char float double byte short int long".split()))
# HotSpot adds fields or padding of its own to these, and a dump does not show them.
HAS_HIDDEN_FIELDS = re.compile(
    r"Thread$|Handler$|Loader$|^java\.lang\.(Class|Module|InternalError|invoke\..*)$")


def source_name(name):
    element = name.lstrip("[")
    if element == name:
        return name
    return PRIMITIVES.get(element, element[1:-1]) + "[]" * (len(name) - len(element))


def assert_sizes_are_the_jvms(view, histogram):
    """The JVM counted a moment apart, so an array's class is judged only if the counts agree."""
    ours = {}
    for node in view.nodes:
        ours.setdefault(node.class_name, []).append(node.size)
    judged = set()
    for count, size, name in re.findall(r"\d+: +(\d+) +(\d+) +(\S+)", histogram):
        sizes = ours.get(name := source_name(name), [])
        if name.endswith("[]") and name.startswith(("Shop", "boolean", "float", "double", "short")):
            assert (name, len(sizes), sum(sizes)) == (name, int(count), int(size))
        elif sizes and not name.endswith("[]") and not HAS_HIDDEN_FIELDS.search(name):
            assert (name, set(sizes)) == (name, {int(size) / int(count)})
        else:
            continue
        judged.add(name)
    assert len(judged) > 100 and judged >= {"Shop$Order", "Shop$Order[][]", "double[]", "short[]"}


def assert_fields_and_texts(view):
    statics = view.fields(view.one("class Shop"))
    assert statics["orders"].class_name == "java.util.HashMap"
    assert statics["gr\u00f6\u00dfe"].class_name == "java.lang.Object"
    assert {index: text.name for index, text in view.fields(statics["texts"]).items()} == {
        0: "caf\u00e9", 1: "\u4e16\u754c \U0001f600", 2: r"a\x00b", 3: "", 4: "x" * 1024 + "\u2026"}
    assert [array.class_name for array in view.fields(statics["arrays"]).values()] == [
        "boolean[]", "char[]", "float[]", "double[]", "short[]", "Shop$Order[][]"]
    orders = [view.fields(order) for order in view.all("Shop$Order")]
    assert all(set(order) == {"note", "lines"} for order in orders)
    assert {order["note"].name for order in orders} == {f"order {at}" for at in range(len(orders))}
    assert view.fields(orders[0]["note"])["value"].name == "byte[]"


def assert_threads(view):
    lines = (JAVA_SOURCES / "Shop.java").read_text().splitlines()
    frame_line = next(number for number, line in enumerate(lines, 1) if "the frame's line" in line)
    frame = view.holder(view.one("Shop$Local"))
    assert frame.name == f"Shop.work(Shop.java:{frame_line})"
    thread = view.holder(frame)
    assert thread.name == '(thread "worker \u2116 1")' and thread.retained > 70_000
    entry = view.holder(view.one("Shop$PerThread"))
    assert entry.class_name == "java.lang.ThreadLocal$ThreadLocalMap$Entry"
    assert view.fields(thread)["thread object"].retained > 60_000


def assert_references(view):
    shop = view.one("class Shop")
    assert view.one("Shop$Soft").distance == NO_DISTANCE
    # A weak reference, a phantom one and a softly held object also lead to this.
    assert view.holder(view.one("Shop$Shared")) == shop
    # A WeakHashMap holds its values strongly, and here they hold their keys.
    assert [view.holder(key).class_name for key in view.all("Shop$Key")] == ["Shop$Value"] * 10
    values = sum(each.retained for each in view.all("Shop$Value"))
    assert view.fields(shop)["byKey"].retained > values
    # These wait for their finalizers.
    assert [each.distance > 0 for each in view.all("Shop$Closing")] == [True] * 10
    plugin = view.one("Shop$Plugin")
    assert view.holder(view.holder(view.one("Shop$PluginLoader"))) == plugin
    assert plugin.retained > 80_000
