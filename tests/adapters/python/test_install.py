"""The package as pip installs it from a git URL, at work on Debian's docutils."""
import ast
import os
import shutil
import signal
import subprocess
import sys

import pytest

from adapters.python.snapshots import Heap
from adapters.python.workers import check_workers
from devtools import oracle
from support import BUILD, ROOT, run
from tools.snapshot.heaps import heap_json

RST2HTML = "/usr/bin/rst2html"
SECTIONS = 300


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """A virtual environment's. The repository that it was installed from is gone."""
    top = tmp_path_factory.mktemp("installed")
    source = top / "source"
    for part in ("adapters/python", "include", "src"):
        shutil.copytree(ROOT / part, source / part, ignore=shutil.ignore_patterns("build"))
    git = ["git", "-C", source, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run(*git, *command)
    run(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", top / "venv")
    python = top / "venv/bin/python"
    run(python, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--no-cache-dir",
        f"git+file://{source}#subdirectory=adapters/python", timeout=600)
    shutil.rmtree(source)
    return python


@pytest.fixture(scope="module")
def document(tmp_path_factory):
    path = tmp_path_factory.mktemp("document") / "releases.rst"
    path.write_text("".join(f"Release {number}\n============\n\n"
                            + f"* Make ``part{number}`` *much* quicker.\n" * 5 + "\n"
                            for number in range(SECTIONS)))
    return path


def test_it_has_types_and_needs_nothing_else(python):
    package, = python.parent.parent.glob("lib/*/site-packages/jitlamp")
    assert (package / "py.typed").exists()
    stub = ast.parse((package / "_heap.pyi").read_text()).body[-1]
    names = [argument.arg for argument in stub.args.args + stub.args.kwonlyargs]
    assert run(python, "-c", "import inspect, importlib.metadata as metadata, jitlamp;"
               f"print(*inspect.signature(jitlamp.{stub.name}).parameters,"
               "metadata.requires('jitlamp'))").split() == [*names, "None"]
    extension, = package.glob("_heap.*.so")
    assert run("nm", "--dynamic", "--defined-only", "--just-symbols", extension) == "PyInit__heap\n"
    assert "jitlamp" not in run("readelf", "--dynamic", extension)


def test_workers_that_start_afresh_answer_the_signal(python, tmp_path):
    check_workers(python, tmp_path)


def test_rst2html_runs_unchanged_and_shows_its_document(python, document, tmp_path):
    """It is stopped in the middle of its output, which is more than the pipe holds."""
    with subprocess.Popen([python, "-m", "jitlamp", RST2HTML, "--quiet", document], cwd=tmp_path,
                          env={**os.environ, "PYTHONUNBUFFERED": ""},
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as program:
        first = os.read(program.stdout.fileno(), 1)
        program.send_signal(signal.SIGUSR2)
        assert program.stderr.readline().startswith(b"jitlamp: wrote")
        page = (first + program.communicate()[0]).decode()
    assert program.returncode == 0 and page.endswith("</html>\n")
    during, at_exit = sorted(tmp_path.glob("*.heapsnapshot"))
    frame, = Heap(during).frames("running Publisher.publish")
    assert frame["self"]["document"].name == "docutils.nodes.document"

    def counts(summary):
        return {row["name"]: row["count"] for row in summary["classes"]}

    ours, theirs = heap_json("summary", during), oracle.analyse(BUILD, "summary", during)
    assert not theirs["warnings"]
    assert (theirs["total_size"], counts(theirs)) == (ours["total_size"], counts(ours))
    assert counts(ours)["docutils.nodes.list_item"] == page.count("<li>") == 5 * SECTIONS
    assert "class docutils.nodes.document" in counts(heap_json("summary", at_exit))


def test_the_total_of_a_whole_process_is_tracemallocs(python, document, tmp_path):
    traced = run(python, "-X", "tracemalloc", "-c", "\n".join([
        "import gc, sys, tracemalloc, docutils.core, jitlamp",
        "tree = docutils.core.publish_doctree(sys.stdin.read(), settings_overrides={",
        "    'report_level': 5})",
        "gc.collect()",
        "print(tracemalloc.get_traced_memory()[0])",
        "jitlamp.heap_snapshot('heap')"]), input=document.read_text(), cwd=tmp_path)
    assert int(traced) > 10_000_000
    assert heap_json("summary", tmp_path / "heap")["total_size"] == pytest.approx(int(traced),
                                                                                  rel=0.1)


@pytest.mark.parametrize("pretence, name", [
    ("sys.version_info = 3, 15, 4, 'final', 0; platform.python_version = lambda: '3.15.4'",
     "CPython 3.15.4"),
    ("sys.version_info = 3, 11, 0, 'final', 0; platform.python_version = lambda: '3.11.0'",
     "CPython 3.11.0"),
    ("platform.python_implementation = lambda: 'PyPy'", "PyPy 3."),
    ("sysconfig.get_config_vars()['Py_GIL_DISABLED'] = 1", "free-threaded CPython 3."),
    ("sysconfig.get_config_vars()['Py_DEBUG'] = 1", "debug CPython 3."),
])
def test_a_build_for_an_unknown_layout_is_refused_by_name(pretence, name):
    output = run(sys.executable, "-B", "-c", "import platform, runpy, setuptools, sys, sysconfig;"
                 f"{pretence}; runpy.run_path('setup.py')", cwd=ROOT / "adapters/python", status=1)
    assert output.startswith(f"jitlamp does not know the layout of {name}")
