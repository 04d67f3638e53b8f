"""The page that `report` writes, in a real Chromium."""
import shlex
import stat

import pytest

from runtime.heap.ffi import write
from support import BUILD, JITLAMP, ROOT, run
from tools.snapshot.heaps import PROGRAMS, Graph, from_node, heap_json, shop
from tools.snapshot.report_page import ROWS, ReportPage, find
from tools.snapshot.test_written import server

CELLS = """[...treemap.children].map(cell => [cell.textContent, cell.offsetLeft, cell.offsetTop,
                                              cell.offsetWidth, cell.offsetHeight])"""
FOCUSED = "document.activeElement.textContent"


@pytest.fixture
def page(browser, tmp_path):
    page = ReportPage(browser, tmp_path)
    yield page
    browser.assert_clean(page.path)


def chain(classes):
    """Each object holds the next, and the last holds nearly all the bytes."""
    graph = Graph()
    nodes = [graph.top]
    for name in classes:
        nodes.append(graph.hold(nodes[-1], "next", name, 32))
    graph.hold(nodes[-1], "bytes", "Buffer", 100_000)
    return graph, nodes[1:]


def test_a_leaking_program(browser, page, tmp_path):
    path, = from_node(tmp_path, "cache", 3000)
    classes = heap_json("summary", path)["classes"]
    page.show(path)
    browser.write_screenshot(BUILD / "tests/tools/snapshot/report.png")
    assert stat.S_IMODE(page.path.stat().st_mode) == 0o600
    suspects = browser.evaluate("suspects.innerText")
    assert "3,000 Session objects hold" in suspects and "variable sessionsByToken" in suspects

    rows = browser.evaluate(ROWS)
    assert [row[1] for row in rows] == [f"{row['count']:,}" for row in classes][:200]
    counts = sorted(row["count"] for row in classes)
    for expected in (counts[::-1], counts):
        browser.click(find("th", "Count"))
        assert [row[1] for row in browser.evaluate(ROWS)] == [f"{n:,}" for n in expected][:200]
    browser.click("filter")
    browser.call("Input.insertText", text="sessio")
    assert [row[:2] for row in browser.evaluate(ROWS)] == [["Session", "3,000"]]

    browser.click(find(".box", "3,000 × Session"))
    assert browser.evaluate(CELLS)[0][0].startswith("3,000 × Session · 2.")
    browser.click(find("#trail button", "(root)"))
    assert browser.evaluate(CELLS)[0][0].startswith("(root)")


def test_areas_are_in_proportion_and_do_not_overlap(browser, page, tmp_path):
    graph = Graph()
    for at, size in enumerate([50_000, 25_000, 15_000, 6000, 4000]):
        graph.hold(graph.top, at, f"Part{size}", size)
    page.show(graph.write(tmp_path / "parts"))
    parts = [cell for cell in browser.evaluate(CELLS) if cell[0].startswith("Part")]
    total = sum(width * height for *_, width, height in parts)
    shares = [round(100 * width * height / total) for *_, width, height in parts]
    assert shares == [50, 25, 15, 6, 4]
    for at, (_, x, y, width, height) in enumerate(parts):
        for _, left, top, across, down in parts[:at]:
            assert (min(x + width, left + across) - max(x, left) <= 1 or
                    min(y + height, top + down) - max(y, top) <= 1)


def test_names_stay_text(browser, page, tmp_path):
    name = "x</script><!--<script>window.ran=1</script><img src=x onerror=ran=1>&amp;\u2028FINDINGS"
    graph = Graph()
    holder = graph.hold(graph.top, name, name, 8)
    for at in range(300):
        graph.hold(holder, at, name, 1000)
        graph.hold(graph.top, at, f"Class{at}", 1)
    page.show(graph.write(tmp_path / "<b>.heapsnapshot", jitlamp={"note": name}))
    scripts = (ROOT / "src/cli/heap/page/report.html").read_text().count("<script")
    assert browser.evaluate("[window.ran, document.scripts.length, document.images.length]") == [
        None, scripts, 0]
    assert browser.evaluate("file.textContent") == "<b>.heapsnapshot"
    assert name in browser.evaluate("remark.textContent")
    assert name in browser.evaluate("suspects.textContent")
    assert name in browser.evaluate("treemap.textContent")
    browser.click("more")
    rows = browser.evaluate(ROWS)
    assert len(rows) == 302 and rows[1][0] == name
    assert name in page.paths_of(name)
    assert browser.evaluate("[window.ran, document.images.length]") == [None, 0]


def test_a_heap_with_nothing_in_it(browser, page, tmp_path):
    page.show(Graph(has_top=False).write(tmp_path / "empty"))
    assert "Nothing piles up" in browser.evaluate("suspects.textContent")
    assert browser.evaluate(ROWS) == []


def test_the_page_says_what_the_verdict_cannot_see(page, tmp_path):
    page.show(chain([])[0].write(tmp_path / "heap", resident_bytes=900_000_000))
    caveats = heap_json("suspects", page.snapshot)["caveats"]
    assert caveats and all(caveat in page.text("#suspects") for caveat in caveats)


def test_a_class_shows_why_its_objects_are_alive(browser, page, tmp_path):
    page.show(shop().write(tmp_path / "shop"))
    paths = page.paths_of("Order")
    assert "40 of the 42 objects" in paths and ".orders  -> Table" in paths
    assert "2 of the 42 objects" in paths and ".recent  -> List" in paths
    browser.press("Enter")
    assert browser.evaluate("document.querySelector('.paths')") is None
    browser.press("Enter")
    assert page.text(".paths") == paths


def test_a_class_with_many_paths_offers_a_command_that_works(page, tmp_path):
    graph = Graph()
    for at in range(5):
        graph.hold(graph.hold(graph.top, f"field{at}", f"Owner{at}", 8), "item", "It's $x\x1b", 9)
    page.show(graph.write(tmp_path / "my heap"))
    assert "For the other 2 objects" in page.paths_of("It's $x\\x1b")
    assert page.text(".paths code").isprintable()
    _, *words = shlex.split(page.text(".paths code"))
    assert run(JITLAMP, *words, cwd=tmp_path).count("-> It's $x") == 5


@pytest.mark.parametrize("wrappers", [0, 1, 2])
def test_a_map_of_maps_keeps_its_name_and_id(browser, page, tmp_path, wrappers):
    graph = Graph()
    maps = [graph.top]
    for _ in range(wrappers + 1):
        maps.append(graph.hold(maps[-1], "inner", "Map", 32))
    for at in range(5000):
        graph.hold(maps[-1], at, "Map", 32)
    page.show(graph.write(tmp_path / "maps"))
    assert page.boxes() == ["(root)", "global", *["Map"] * (wrappers + 1), "5,000 × Map"]
    browser.click(f"treemap.children[{wrappers + 2}]")
    assert page.text("#details code") == f"@{graph.id_of(maps[-1])}"


def test_a_list_takes_a_few_levels(page, tmp_path):
    page.show(chain(["Link"] * 3000)[0].write(tmp_path / "list"))
    assert page.boxes() == ["(root)", "global", "Link", "Link", "Link + 2,997 nested", "Buffer"]


def test_a_box_with_no_children_takes_clicks_and_keys_and_gives_its_id(browser, page, tmp_path):
    graph, _ = chain([])
    wanted = f"@{graph.nodes[-1]['id']}"
    page.show(graph.write(tmp_path / "leaf"))
    browser.click(find(".box", "Buffer"))
    assert page.boxes() == ["Buffer"] and page.text("#details code") == wanted
    browser.press("Escape", "Escape", "ArrowRight", "ArrowRight")
    assert browser.evaluate(FOCUSED).startswith("Buffer") and len(page.boxes()) == 3
    browser.press("Enter", "Tab", "Enter")
    browser.evaluate("new Promise(function check(done) { " + FOCUSED +
                     " === 'Copied' ? done() : setTimeout(check, 10, done); })")
    browser.click("filter")
    browser.paste()
    assert browser.evaluate("filter.value") == wanted


def test_the_map_says_where_it_stops(browser, page, tmp_path):
    graph, nodes = chain(f"Level{depth}" for depth in range(2, 40))
    page.show(graph.write(tmp_path / "deep"))
    for _ in range(2):
        browser.click("[...treemap.querySelectorAll('.name')].at(-1)")
    assert page.boxes() == ["Level24 (the map stops here)"]
    assert "The map stops at 24 levels" in page.text("#details")
    assert f"jitlamp heap top deep @{graph.id_of(nodes[22])}" in page.text("#details")


def test_back_forward_and_reload_keep_the_zoom(browser, page, tmp_path):
    page.show(shop().write(tmp_path / "shop"))
    browser.click(find(".box", "Table"))
    browser.click(find(".box", "Order"))
    for steps, top in [(-1, "Table"), (-1, "(root)"), (1, "Table")]:
        browser.go(steps)
        assert page.boxes()[0] == top
    browser.load("Page.reload")
    assert page.boxes()[0] == page.text("#trail button:last-child") == "Table"
    browser.evaluate("location.hash = 'box-99999'")
    browser.load("Page.reload")
    assert page.boxes()[0] == "(root)"


@pytest.mark.parametrize("width", [320, 480, 800])
def test_a_narrow_window_has_whole_names_and_nothing_beyond_it(browser, page, tmp_path, width):
    long = "W" * 120
    page.show(chain([long, "ShoppingCartController"])[0].write(tmp_path / long))
    browser.resize(width)
    browser.click(find(".box", "Shopping"))
    page.paths_of(long)
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    page.filter(" ")
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    assert browser.evaluate(f"{find('.class button', 'Shopping')}.offsetHeight") < 30
    assert browser.evaluate("[...document.querySelectorAll('th, td, #trail *')].every(each => "
                            "each.getBoundingClientRect().right <= innerWidth && "
                            "(each.matches('button') || each.scrollWidth <= each.clientWidth))")


@pytest.mark.parametrize("name", ["a\u202eb", "a\u200f", "\u2069\u202bb", "\u05d0\u05d1"])
def test_a_name_does_not_reorder_the_figures_beside_it(browser, page, tmp_path, name):
    graph = Graph()
    for at in range(300):
        graph.hold(graph.top, at, name, 1234)
    page.show(graph.write(tmp_path / "heap"))
    browser.click("treemap.lastChild")
    for selector in ".box", "#details p", ".suspect p", ".suspect pre":
        # Whether the digits, and the name's letters, are drawn in the order of the text.
        assert browser.evaluate(f"""(() => {{
            const walker = document.createTreeWalker(document.querySelector('{selector}'), 4);
            const boxes = [], range = new Range();
            for (let node; node = walker.nextNode();)
                for (const {{index}} of node.data.matchAll(/[!-~\\u05d0]/g)) {{
                    range.setStart(node, index), range.setEnd(node, index + 1);
                    boxes.push(range.getBoundingClientRect());
                }}
            return boxes.length > 10 && boxes.slice(1).every((box, at) =>
                box.left > boxes[at].left || box.top > boxes[at].top + 8);
        }})()"""), selector


def test_the_filter_is_near_forgives_spaces_and_says_when_nothing_matches(browser, page, tmp_path):
    page.show(shop().write(tmp_path / "shop"))
    assert len(page.boxes()) > 40
    for keys in (["Tab", "Enter"], ["/"]):
        browser.press(*keys)
        assert browser.evaluate("[document.activeElement.id, filter.value]") == ["filter", ""]
        browser.evaluate("document.querySelector('#find').focus()")
    presses = 0
    while browser.evaluate("document.activeElement.id") != "filter":
        browser.press("Tab")
        presses += 1
        assert presses < 10
    page.filter(" order ")
    assert [row[0] for row in browser.evaluate(ROWS)] == ["Order"]
    page.filter("Zebra")
    assert browser.evaluate(ROWS) == []
    assert page.text("#matches") == 'No class has "Zebra" in its name.'


def test_30000_classes_are_drawn_a_batch_at_a_time(browser, page, tmp_path):
    graph = Graph()
    for at in range(30_000):
        graph.hold(graph.top, at, f"Class{at}", 40_000 - at)
    page.show(graph.write(tmp_path / "many"))
    browser.click("more")
    assert browser.evaluate("classes.rows.length") == 400
    assert page.text("#more") == "Show 200 more of the other 29,601"
    browser.click(find("th", "Shallow"))
    assert browser.evaluate("classes.rows.length") == 200
    assert browser.evaluate("document.querySelectorAll('*').length") < 5000
    assert "[29999]  -> Class29999" in page.paths_of("Class29999")


def test_paths_that_are_too_long_for_the_page_are_left_to_a_command(page, tmp_path):
    page.show(chain(f"Level{depth}" for depth in range(1000))[0].write(tmp_path / "deep"))
    assert "-> Level10 " in page.paths_of("Level10")
    assert "jitlamp heap paths deep Level999" in page.paths_of("Level999")


def test_counts_and_terms_are_explained(browser, page, tmp_path):
    graph = shop(400)
    page.show(graph.write(tmp_path / "shop"))
    assert "This suspect is 397 of the 402 Order objects in the heap." in page.text(".suspect")
    assert "{*} stand for an index or key" in page.text(".suspect")
    browser.click(find(".box", "397 × Order"))
    assert "This box is 397 of the 402 Order objects in the heap." in page.text("#details")
    assert browser.evaluate("[...terms.querySelectorAll('dt')].map(term => term.innerText)") == [
        "Count", "Shallow", "Retained", "Distance"]


def test_a_file_from_chromium(browser, page, tmp_path):
    browser.open(PROGRAMS / "tabs.html")
    page.show(browser.write_snapshot(tmp_path / "tabs.heapsnapshot"))
    page.assert_agrees_with_the_commands()
    assert "450 Tab objects" in page.text("#suspects") and "450 × Tab" in page.boxes()
    assert "closedTabs" in page.paths_of("Tab")
    assert "closedTabs" in page.paths_of("Detached <div>")


def test_a_file_from_our_own_writer(page, tmp_path):
    page.show(write(tmp_path / "heap", server(range(500))))
    page.assert_agrees_with_the_commands()
    assert {"500 × Session", "500 × Profile"} <= set(page.boxes())
    assert ".cache" in page.paths_of("Session")
