"""`python -m jitlamp` runs a program as Python does, and takes its snapshots."""
import os
import re
import signal
import subprocess
import zipfile

import pytest

from adapters.python.snapshots import ENVIRONMENT, PYTHON, Heap, python

SHOW = """\
import os, sys
kept = ["in a global"]
print(__name__, os.path.basename(__file__), sys.argv[1:], os.path.basename(sys.argv[0]),
      sys.path[0], type(__loader__), type(__builtins__), vars(sys.modules[__name__]) is globals())
"""
SERVER = """\
import sys
def serve():
    lines = []
    print("ready", flush=True)
    for line in sys.stdin:
        lines.append(line)
        print(len(lines), flush=True)
serve()
"""


def snapshots(directory):
    return sorted(directory.glob("python-*.heapsnapshot"))


def without_ours(output):
    return re.sub(r"jitlamp: wrote .*\n", "", output)


@pytest.mark.parametrize("program", [["app/show.py"], ["app"], ["app.zip"], ["-m", "app.show"],
                                     ["-m", "app"], ["-mapp"], ["show.pyc"]], ids=" ".join)
def test_the_program_sees_what_it_would_under_python(program, tmp_path):
    (tmp_path / "app").mkdir()
    for name in ("show.py", "__main__.py"):
        (tmp_path / "app" / name).write_text(SHOW)
    with zipfile.ZipFile(tmp_path / "app.zip", "w") as archive:
        archive.writestr("__main__.py", SHOW)
    python("-c", "import py_compile; py_compile.compile('app/show.py', 'show.pyc')",
           cwd=tmp_path)
    arguments = [*program, "--help", "-d", "--", "-m", "two words"]
    expected = python(*arguments, cwd=tmp_path)
    assert without_ours(python("-m", "jitlamp", *arguments, cwd=tmp_path)) == expected
    assert Heap(*snapshots(tmp_path)).main["kept"][0].name == "in a global"


def test_the_program_starts_with_the_same_modules_and_may_have_its_own_of_any_name(tmp_path):
    for name in ("argparse", "gettext", "signal", "pkgutil", "enum", "re", "typing"):
        (tmp_path / f"{name}.py").write_text(f"print('own {name}')\n")
    (tmp_path / "app").mkdir()
    (tmp_path / "app/keyword.py").write_text("print('own keyword')\n")
    (tmp_path / "app/run.py").write_text(
        "import sys\n"
        "print(sorted(name for name in sys.modules if not name.startswith('jitlamp')))\n"
        "print(sorted(globals()))\n"
        "import keyword, importlib.machinery\n")
    (tmp_path / "run.py").write_text("import signal, gettext, argparse\n")
    path = {"PYTHONPATH": python("-c", "import jitlamp; print(end=jitlamp.__path__[0])") + "/.."}
    for program in ["-S", "app/run.py"], ["-B", "run.py"], ["-B", "-m", "run"]:
        expected = python(*program, cwd=tmp_path, env=path)
        assert "own" in expected
        assert without_ours(python(program[0], "-m", "jitlamp", *program[1:], cwd=tmp_path,
                                   env=path)) == expected


def test_a_path_through_a_link_leads_where_it_would(tmp_path):
    (tmp_path / "releases/new").mkdir(parents=True)
    (tmp_path / "current").symlink_to("releases/new")
    (tmp_path / "releases/run.py").write_text("print(__file__)\n")
    output = python("-m", "jitlamp", "-d", "current/..", "current/../run.py", cwd=tmp_path)
    assert without_ours(output) == python("current/../run.py", cwd=tmp_path)
    assert len(snapshots(tmp_path / "releases")) == 1


@pytest.mark.parametrize("ending, status", [
    ("raise SystemExit(7)", 7), ("raise SystemExit('words')", 1), ("def (", 1),
    ("def fail(local):\n    1 / 0\nfail([])", 1), ("import os; os.chdir('/')", 0)])
def test_the_program_ends_as_it_would_and_leaves_a_snapshot(ending, status, tmp_path):
    (tmp_path / "end.py").write_text(ending + "\n")
    expected = python("end.py", cwd=tmp_path, status=status)
    output = python("-m", "jitlamp", "end.py", cwd=tmp_path, status=status)
    assert without_ours(output) == expected
    path, = snapshots(tmp_path)
    assert output.endswith(f"jitlamp: wrote {path}\n")
    assert len(Heap(path).named("frame fail")) == ("fail" in ending)


def start(directory, *options):
    (directory / "server.py").write_text(SERVER)
    server = subprocess.Popen([PYTHON, "-m", "jitlamp", *options, "server.py"], cwd=directory,
                              env={**os.environ, **ENVIRONMENT}, text=True, bufsize=1,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert server.stdout.readline() == "ready\n"
    return server


def ask(server, number):
    """The program gets a line too, and must go on to answer it."""
    server.send_signal(number)
    server.stdin.write("line\n")
    assert server.stdout.readline()
    return server.stderr.readline()


def test_a_signal_takes_a_snapshot_and_the_program_goes_on(tmp_path):
    with start(tmp_path) as server:
        for number in (1, 2):
            path = tmp_path / f"python-{server.pid}-{number}.heapsnapshot"
            assert ask(server, signal.SIGUSR2) == f"jitlamp: wrote {path}\n"
            frame, = Heap(path).frames("running serve")
            assert len(frame["lines"].edges) in (number - 1, number)
        server.communicate()
    assert server.returncode == 0 and len(snapshots(tmp_path)) == 3


def test_the_options_and_a_snapshot_that_fails(tmp_path):
    output = tmp_path / "out"
    output.mkdir()
    with start(tmp_path, "-d", "out", "--signal", "hup", "--no-exit-snapshot",
               "--omit-strings") as server:
        assert "wrote" in ask(server, signal.SIGHUP)
        output.rename(tmp_path / "moved")
        assert ask(server, signal.SIGHUP).endswith("No such file or directory\n")
        output.mkdir()
        assert server.communicate() == ("", "")
    assert server.returncode == 0 and not snapshots(output)
    assert Heap(*snapshots(tmp_path / "moved")).main["__name__"].name == "(omitted)"


@pytest.mark.parametrize("arguments, message", [
    ([], "name a script"),
    (["missing.py"], "cannot read missing.py"),
    (["pylint"], "cannot read pylint; a module needs -m"),
    (["-d", "missing", "-m", "this"], "missing is not a directory that can be written"),
    (["--signal", "KILL", "-m", "this"], "KILL is not a signal that can be handled"),
    (["--at-memory", "5 apples", "-m", "this"], "5 apples is not a size"),
    (["--at-memory=0", "-m", "this"], "0 is not a size"),
    (["--at-memory=500", "-m", "this"], "500 is 500 bytes"),
    (["--at-memory"], "--at-memory needs a value"),
    (["--omit-strings=yes", "-m", "this"], "there is no option --omit-strings=yes"),
    (["--pid", "me"], "me is not a process id"),
    (["--pid", "2147483647", "app.py"], "--pid takes no program"),
    (["--signal", "USR9", "-m", "this"], "USR9 is not a signal"),
])
def test_a_mistake_is_named(arguments, message, tmp_path):
    assert message in python("-m", "jitlamp", *arguments, cwd=tmp_path, status=2)
    assert not snapshots(tmp_path)
