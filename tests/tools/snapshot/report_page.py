"""The page that `jitlamp heap report` writes, as a user meets it in a browser."""
import json

from tools.snapshot.heaps import heap, heap_json

ROWS = ("[...document.querySelectorAll('.class')]"
        ".map(row => [...row.cells].map(cell => cell.textContent))")


def find(selector, text):
    return (f"[...document.querySelectorAll('{selector}')]"
            f".find(element => element.textContent.startsWith({json.dumps(text)}))")


class ReportPage:
    def __init__(self, browser, directory):
        self.browser, self.path, self.snapshot = browser, directory / "page.html", None

    def show(self, snapshot):
        self.snapshot = snapshot
        heap("report", snapshot, "-o", self.path)
        self.browser.open(self.path)

    def text(self, selector):
        return self.browser.evaluate(f"document.querySelector('{selector}').textContent")

    def boxes(self):
        """The labels of the boxes that are large enough to have one, each before those in it."""
        return self.browser.evaluate(
            "[...treemap.querySelectorAll('.name')].map(name => name.textContent)")

    def filter(self, text):
        self.browser.evaluate("filter.focus(), filter.select()")
        self.browser.call("Input.insertText", text=text)

    def paths_of(self, name):
        self.filter(name)
        self.browser.click("[...document.querySelectorAll('.class button')]"
                           f".find(button => button.textContent === {json.dumps(name)})")
        return self.text(".paths")

    def assert_agrees_with_the_commands(self):
        classes = heap_json("summary", self.snapshot)["classes"]
        assert [row[1] for row in self.browser.evaluate(ROWS)] == [
            f"{row['count']:,}" for row in classes[:200]]
        assert self.browser.evaluate("document.querySelectorAll('.suspect').length") == len(
            heap_json("suspects", self.snapshot)["suspects"])
