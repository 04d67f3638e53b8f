"""The page that `report` writes, in a real Chromium."""
import base64

import pytest

from support import BUILD
from tools.snapshot.browser import Browser
from tools.snapshot.heaps import Graph, from_node, heap, heap_json

ROWS = "[...classes.rows].map(row => [...row.cells].map(cell => cell.textContent))"
CELLS = """[...treemap.children].map(cell => [cell.textContent, cell.offsetLeft, cell.offsetTop,
                                              cell.offsetWidth, cell.offsetHeight])"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("browser")) as opened:
        yield opened


@pytest.fixture
def show(browser, tmp_path):
    """Opens a snapshot's report, and checks afterwards that it ran clean and fetched nothing."""
    page = tmp_path / "page.html"

    def show_report(path):
        heap("report", path, "-o", page)
        browser.open(page)

    yield show_report
    assert browser.heard("Runtime.exceptionThrown") == browser.heard("Log.entryAdded") == []
    assert [each["request"]["url"] for each in browser.heard("Network.requestWillBeSent")] == [
        page.as_uri()]


def find(selector, text):
    return (f"[...document.querySelectorAll('{selector}')]"
            f".find(element => element.textContent.startsWith('{text}'))")


def test_a_leaking_program(browser, show, tmp_path):
    path, = from_node(tmp_path, "cache", 3000)
    classes = heap_json("summary", path)["classes"]
    show(path)
    (BUILD / "tests/tools/snapshot/report.png").write_bytes(
        base64.b64decode(browser.call("Page.captureScreenshot")["data"]))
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

    browser.click(find(".cell", "3,000 × Session"))
    assert browser.evaluate(CELLS)[0][0].startswith("3,000 × Session · 2.")
    browser.click(find("#trail button", "(root)"))
    assert browser.evaluate(CELLS)[0][0].startswith("(root)")


def test_areas_are_in_proportion_and_do_not_overlap(browser, show, tmp_path):
    graph = Graph()
    for at, size in enumerate([50_000, 25_000, 15_000, 6000, 4000]):
        graph.hold(graph.top, at, f"Part{size}", size)
    show(graph.write(tmp_path / "parts"))
    parts = [cell for cell in browser.evaluate(CELLS) if cell[0].startswith("Part")]
    total = sum(width * height for *_, width, height in parts)
    shares = [round(100 * width * height / total) for *_, width, height in parts]
    assert shares == [50, 25, 15, 6, 4]
    for at, (_, x, y, width, height) in enumerate(parts):
        for _, left, top, across, down in parts[:at]:
            assert (min(x + width, left + across) - max(x, left) <= 1 or
                    min(y + height, top + down) - max(y, top) <= 1)


def test_names_stay_text(browser, show, tmp_path):
    name = "x</script><!--<script>window.ran=1</script><img src=x onerror=ran=1>&amp;\u2028FINDINGS"
    graph = Graph()
    holder = graph.hold(graph.top, name, name, 8)
    for at in range(300):
        graph.hold(holder, at, name, 1000)
        graph.hold(graph.top, at, f"Class{at}", 1)
    show(graph.write(tmp_path / "<b>.heapsnapshot", jitlamp={"note": name}))
    assert browser.evaluate("[window.ran, document.scripts.length, document.images.length]") == [
        None, 2, 0]
    assert browser.evaluate("file.textContent") == "<b>.heapsnapshot"
    assert name in browser.evaluate("remark.textContent")
    assert name in browser.evaluate("suspects.textContent")
    assert name in browser.evaluate("treemap.textContent")
    browser.click("more")
    rows = browser.evaluate(ROWS)
    assert len(rows) == 302 and rows[1][0] == name


def test_a_heap_with_nothing_in_it(browser, show, tmp_path):
    show(Graph(has_top=False).write(tmp_path / "empty"))
    assert "Nothing piles up" in browser.evaluate("suspects.textContent")
    assert browser.evaluate(ROWS) == []
