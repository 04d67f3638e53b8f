"""The flame graph, in a real Chromium."""
import json
import random
import re

import pytest

from support import BUILD, ROOT
from tools.profile.replays import (LONG_NAMES, MS, ODD_NAME, ODD_NAME_SHOWN, Frame, Sample,
                                   by_stack, own_and_total, tangle, write)
from tools.snapshot.report_page import find

SHOP = [Sample("main serve parse read", 400 * MS), Sample("main serve render", 300 * MS),
        Sample("main load read", 100 * MS), Sample("main", 200 * MS)]


class FlameGraph:
    def __init__(self, browser, directory):
        self.browser, self.path = browser, directory / "page.html"

    def show(self, samples, **more):
        self.browser.open(write(self.path, samples, **more))

    def text(self, selector):
        return self.browser.evaluate(f"document.querySelector('{selector}').innerText")

    def texts(self, selector):
        return self.browser.evaluate(
            f"[...document.querySelectorAll('{selector}')].map(each => each.textContent)")

    def boxes(self):
        """The row, name, left edge and width of each box, the last two in percent."""
        return [tuple(box) for box in self.browser.evaluate("""[...rows.children].map(box => {
            const all = rows.getBoundingClientRect(), own = box.getBoundingClientRect();
            return [box.offsetTop / own.height, box.textContent, ...[own.x - all.x, own.width].map(
                pixels => Math.round(100 * pixels / all.width))]; })""")]

    def table(self):
        return self.browser.evaluate("""[...functionRows.rows].map(row =>
            [row.querySelector('button').textContent,
             ...[0, 1].map(at => row.cells[at].firstChild.textContent)])""")

    def click(self, selector, text):
        self.browser.click(find(selector, text))

    def press(self, *keys):
        for key in keys:
            self.browser.call("Input.dispatchKeyEvent", type="keyDown", key=key)
        self.browser.settle()

    def search(self, text):
        self.browser.evaluate("search.focus(), search.select()")
        self.browser.call("Input.insertText", text=text)

    def choose_thread(self, label):
        self.browser.evaluate(f"""threads.selectedIndex = [...threads.options].findIndex(
            option => option.text.includes({json.dumps(label)}));
            threads.dispatchEvent(new Event('change'))""")


@pytest.fixture
def page(browser, tmp_path):
    page = FlameGraph(browser, tmp_path)
    yield page
    browser.assert_clean(page.path)


def test_widths_are_times_and_a_zoom_lasts(browser, page):
    page.show(SHOP)
    browser.write_screenshot(BUILD / "tests/tools/profile/flame_graph.png")
    whole = [(0, "All", 0, 100), (1, "main", 0, 100), (2, "serve", 0, 70), (2, "load", 70, 10),
             (3, "parse", 0, 40), (3, "render", 40, 30), (3, "read", 70, 10), (4, "read", 0, 40)]
    assert page.boxes() == whole
    page.click(".box", "serve")
    zoomed = [(0, "serve", 0, 100), (1, "parse", 0, 57), (1, "render", 57, 43), (2, "read", 0, 57)]
    assert page.boxes() == zoomed and page.texts("#trail button") == ["All", "main", "serve"]
    assert "700 ms, 70.0% of the time. Its own time is 0 ms" in page.text("#details")
    browser.load("Page.reload")
    assert page.boxes() == zoomed
    browser.go(-1)
    assert page.boxes() == whole
    browser.evaluate("location.hash = 'box-99999&depth-99&callers-999&thread-9'")
    browser.settle()
    assert page.boxes() == whole


def test_callers_and_callees_of_a_function(page):
    page.show(SHOP)
    page.click("#functionRows button", "read")
    assert page.boxes() == [(0, "read", 0, 100), (1, "parse", 0, 80), (1, "load", 80, 20),
                            (2, "serve", 0, 80), (2, "main", 80, 20), (3, "main", 0, 80)]
    page.click(".box", "load")
    assert page.boxes() == [(0, "load", 0, 100), (1, "main", 0, 100)]
    assert page.texts("#trail button") == ["All", "Callers of read", "load"]
    assert "read takes 100 ms, 10.0% of the time" in page.text("#details")
    page.click("#details button", "All its callees")
    assert page.boxes() == [(0, "load", 0, 100), (1, "read", 0, 100)]
    page.click("#trail button", "All")
    assert len(page.boxes()) == 8


def test_it_agrees_with_a_plain_model_in_each_thread(page):
    everything = tangle(5)
    page.show(everything)
    for label, samples in (("worker1", everything[1::3]), ("All", everything)):
        page.choose_thread(label)
        whole = sum(sample.time for sample in samples)
        expected = own_and_total(samples, lambda frame: frame.function)
        assert sorted(page.table()) == [[name, *(f"{100 * time / whole:.1f}%" for time in times)]
                                        for name, times in sorted(expected.items())]
        page.search("F3")
        assert page.text("#matches") == (
            f"1 function, in {100 * expected['f3'][1] / whole:.1f}% of the time")
        page.search(" ")
    page.click("#functionRows button", "f3")
    callers = {}
    for stack, time in by_stack(everything).items():
        if "f3" in stack[1:] and stack[0] != "f3":
            caller = stack[stack.index("f3") - 1]
            callers[caller] = callers.get(caller, 0) + 100 * time / expected["f3"][1]
    assert {name: width for row, name, _, width in page.boxes() if row == 1} == pytest.approx(
        callers, abs=0.6)


def test_a_search_marks_boxes_and_counts_a_stack_once(page):
    page.show(SHOP)
    page.search("r")
    assert page.texts(".match") == ["serve", "parse", "render", "read", "read"]
    assert page.text("#matches") == "4 functions, in 80.0% of the time"
    page.click("th button", "Total")
    assert [row[0] for row in page.table()] == ["serve", "read", "parse", "render"]
    page.search(".*")
    assert page.text("#matches") == "Nothing matches." and not page.table()


def test_a_process_or_one_of_its_threads_can_be_chosen(page):
    page.show([Sample("main wait", 100 * MS), Sample("start work", 300 * MS, thread=8,
                                                     thread_name="pool"),
               Sample("main build", 600 * MS, 9, "cc", 9, "cc")])
    assert [option.strip() for option in page.texts("option")] == [
        "All threads · 100.0%", "cc (9) · 60.0%", "app (7) · 40.0%", "pool (8) · 30.0%",
        "app (7) · 10.0%"]
    page.click(".box", "build")
    page.choose_thread("app (7) · 40")
    assert page.boxes() == [(0, "main", 0, 100), (1, "wait", 0, 100)]


def test_a_box_merges_lines_and_takes_the_colour_of_its_main_kind(browser, page):
    script = Frame("step", "/src/a.js", 3, language="javascript")
    kinds = [Frame("native"), script._replace(function="language"),
             Frame("generated", is_generated=1), Frame("inlined", is_inlined=1), Frame("")]
    page.show([Sample([*kinds, script]), Sample([*kinds, script._replace(line=5, is_generated=1)],
                                                30 * MS)])
    colours = "[...document.querySelectorAll('.box')].map(box => getComputedStyle(box).background)"
    assert len(set(browser.evaluate(colours)[1:6])) == 5
    assert page.texts(".box.generated") == ["generated", "step"]
    assert page.texts("#legend > span") == ["native", "language", "generated", "inlined", "unknown"]
    page.click(".box", "step")
    assert "javascript · 75.0% generated, 25.0% language" in page.text("#details")
    assert page.texts("#details :is(dt, dd)") == ["75.0%", "a.js:5", "25.0%", "a.js:3"]


def test_a_label_begins_with_what_tells_functions_apart(page):
    page.show([Sample([Frame("<module>", "/src/a.py", language="python"),
                       *(name for name, _, _ in LONG_NAMES)])])
    assert page.texts(".box") == ["All", "<module> a.py", *(label for _, _, label in LONG_NAMES)]
    page.click(".box", "StringTable")
    assert page.text("#details p") == LONG_NAMES[0][0]


def test_the_keyboard_alone(browser, page):
    page.show(SHOP)
    browser.press("/")
    assert browser.evaluate("[document.activeElement.id, search.value]") == ["search", ""]
    browser.press("Tab", "Tab")
    page.press("ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight")
    assert page.text("#pointed") == "10.0%, 100 ms · load" == browser.evaluate(
        "byId(document.activeElement.getAttribute('aria-activedescendant')).ariaLabel")
    page.press("ArrowLeft", "Enter")
    assert page.boxes()[0][1] == "serve"
    page.press("End", "ArrowUp", "c")
    assert [box[1] for box in page.boxes()] == ["parse", "serve", "main"]
    page.press("ArrowDown", "Enter", "Escape")
    assert page.boxes()[0][1] == "parse" and page.texts(".chosen") == ["serve"]
    page.press("Escape")
    assert page.boxes()[0][1] == "All"


def test_names_stay_text_and_fit_a_narrow_window(browser, page):
    long = Frame("x" * 3000, "y" * 3000, 1)
    page.show([Sample([Frame(ODD_NAME, ODD_NAME, 1), long], process_name=ODD_NAME, thread=thread,
                      thread_name=ODD_NAME, stop=ODD_NAME) for thread in (7, 8)],
              warnings=[ODD_NAME])
    page.click(".box", "a;b")
    for selector in ("#rows", "#trail", "#details", "#functionRows", "option:last-child",
                     "details:first-child", "details:last-child"):
        assert ODD_NAME_SHOWN in page.texts(selector)[0], selector
    assert "100.0% of the stacks were cut short" in page.text("#caveats")
    scripts = (ROOT / "src/cli/profile/page/flame_graph.html").read_text().count("<script")
    assert browser.evaluate("[window.ran, document.scripts.length, document.images.length]") == [
        None, scripts, 0]
    page.click(".box", "xxx")
    browser.resize(360)
    browser.settle()
    assert browser.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.boxes() == [(0, long.function, 0, 100)]


def test_a_profile_with_no_samples(page):
    page.show([])
    assert "ended before the first sample" in page.text("#totals") and not page.boxes()


def test_many_stacks_draw_few_elements(browser, page):
    chance = random.Random(1)
    names = [Frame(f"f{number}") for number in range(2000)]
    page.show([Sample([names[0], names[number % 10], names[number // 10 % 100],
                       names[number // 1000], chance.choice(names)], MS)
               for number in range(100_000)])
    assert page.boxes()[2][3] == 10 and page.texts(".rest")
    assert browser.evaluate("document.querySelectorAll('*').length") < 2000
    page.click("#functionRows button", "f1")
    assert page.texts("#trail button")[-1].startswith("Callers of f1")


def test_a_deep_stack_draws_only_the_rows_in_sight(browser, page):
    descend = Frame("descend")
    page.show([Sample([descend] * depth + ["leaf"], (1 + 500 * (depth == 10_000)) * MS)
               for depth in range(100, 10_001, 100)])
    assert len(page.boxes()) < 100 and page.table()[1] == ["descend", "0.0%", "100.0%"]
    browser.evaluate("byId('graph').focus()")
    page.press("End")
    assert page.boxes()[-1][:2] == (10_001, "leaf") and len(page.boxes()) < 100
    page.press("Enter")
    assert page.texts("#trail button")[:2] == ["All", "9,997 more"]
    page.press("c", "End", "Enter")
    assert re.fullmatch(r"\d+ more", page.texts("#trail button")[2])
    assert page.boxes()[1][1] == "descend"
