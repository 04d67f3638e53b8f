"""The last step of `make demo` finds the leak that its server has."""
import sys

from support import BUILD, ROOT, run

STEP = ("import sys, pathlib, demo_leak\n"
        "demo_leak.show_leak(*map(pathlib.Path, sys.argv[1:]))")


def step(directory, **options):
    return run(sys.executable, "-B", "-c", STEP, BUILD, directory, cwd=ROOT / "examples", **options)


def test_the_leak_is_named_and_the_report_written(tmp_path):
    output = step(tmp_path)
    assert "Suspect 1: 1,000 Visit objects hold" in output and "`openVisits`" in output
    assert "openVisits" in (tmp_path / "server.html").read_text()


def test_a_missing_node_is_explained(tmp_path):
    output = step(tmp_path, env={"PATH": str(tmp_path)}, status=2)
    assert "cannot run node" in output and "Traceback" not in output
