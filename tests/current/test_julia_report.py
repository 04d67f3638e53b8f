"""The heap report, in a real Chromium, on a snapshot from conda-forge's Julia."""
from support import from_conda, run
from tools.snapshot.browser import Browser
from tools.snapshot.heaps import heap_json
from tools.snapshot.report_page import ReportPage, find

PROGRAM = """
using Profile
mutable struct Order
    lines::Vector{Int}
end
const orders = [Order(zeros(Int, 2000)) for _ in 1:3000]
Profile.take_heap_snapshot(ARGS[1])
"""


def test_a_file_from_julia(tmp_path):
    snapshot = tmp_path / "julia.heapsnapshot"
    run(from_conda("julia=1.12") / "bin" / "julia", "--startup-file=no", "-e", PROGRAM, snapshot,
        timeout=600)
    with Browser(tmp_path) as browser:
        page = ReportPage(browser, tmp_path)
        page.show(snapshot)
        page.assert_agrees_with_the_commands()
        assert "3,000 Main.Order objects" in page.text("#suspects")
        browser.click(find(".box", "3,000 × "))
        example = heap_json("paths", snapshot, page.text("#details code"))["object"]
        assert example["name"] == "Main.Order"
        assert "-> Main.Order" in page.paths_of(example["class"])
        browser.assert_clean(page.path)
