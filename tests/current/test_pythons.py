"""The Python adapter on the versions that Debian 12 lacks, and with pandas 3 and Arrow.

The tests are those of tests/adapters/python, which take another interpreter. --pid is tested here,
since only 3.14 has it.
"""
import os
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

from adapters.python.snapshots import Heap
from adapters.python.workers import check_workers
from support import BUILD, ROOT, from_conda, run

PACKAGES = {"3.12": ["python=3.12"], "3.13": ["python=3.13"],
            "3.14": ["python=3.14", "python-gil", "pip", "setuptools", "pandas", "pyarrow-core"]}
ADAPTER = ROOT / "adapters/python"
TESTS = ROOT / "tests/adapters/python"
# These take long, and find nothing that depends on the version.
LEFT_OUT = ["devtools", "gunicorn", "ulimit", "bad_path", "mistake", "run_out", "come_and_go",
            "nesting", "link", "options"]
SERVER = """\
import sys
def serve(lines):
    before = set(sys.modules), set(globals())
    print("ready", flush=True)
    for line in sys.stdin:
        lines.append(line)
        print(len(lines), flush=True)
    print(before == (set(sys.modules), set(globals())))
serve([])
"""


def install(version, directory):
    """As setup.py does, but with the library that is built already, which is much quicker."""
    base = from_conda(*PACKAGES[version])
    run(base / "bin/python", "-m", "venv", "--without-pip", "--system-site-packages", directory)
    package = directory / f"lib/python{version}/site-packages/jitlamp"
    package.mkdir()
    for source in ADAPTER.glob("jitlamp/*.py"):
        (package / source.name).symlink_to(source)
    for name in ("_jitlamp_child.py", "jitlamp.pth"):
        (package.parent / name).symlink_to(ADAPTER / name)
    run("cc", "-std=gnu11", "-O1", "-shared", "-fPIC", "-D_GNU_SOURCE", "-DNDEBUG", "-Wall",
        "-Wextra", "-Werror", "-isystem", base / f"include/python{version}", f"-I{ROOT}/include",
        *ADAPTER.glob("native/*.c"), BUILD / "libjitlamp.a", "-o", package / "_heap.so",
        timeout=600)
    return directory / "bin/python"


@pytest.fixture(scope="module")
def pythons(tmp_path_factory):
    return {version: install(version, tmp_path_factory.mktemp("venv")) for version in PACKAGES}


def adapter_tests(python, version, directory):
    names = ["command", "contents", "manners", "triggers"] + ["libraries"] * (version == "3.14")
    sizes = "test_each_kind_of_object_is_within_a_tenth_of_what_tracemalloc_counts"
    return subprocess.Popen(
        [sys.executable, "-B", "-m", "pytest", "-q", f"--basetemp={directory / version}",
         *(TESTS / f"test_{name}.py" for name in names),
         f"{TESTS}/test_leaks.py::{sizes}",
         "-k", f"not ({' or '.join(LEFT_OUT)})"],
        env={**os.environ, "JITLAMP_TEST_PYTHON": str(python)}, stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize("version", PACKAGES)
def test_workers_that_start_afresh_answer_the_signal(pythons, version, tmp_path):
    check_workers(pythons[version], tmp_path)


def test_the_adapters_tests_pass_on_each(pythons, tmp_path):
    run(pythons["3.14"], "-c", "import pyarrow")  # without which its cases would be left out
    suites = {version: adapter_tests(python, version, tmp_path)
              for version, python in pythons.items()}
    outputs = {version: suite.communicate()[0] for version, suite in suites.items()}
    for version, suite in suites.items():
        assert suite.returncode == 0, f"On {version}:\n{outputs[version]}"


@pytest.fixture
def server(request):
    """It runs outside the virtual environment, so it could not import jitlamp."""
    base = from_conda(*PACKAGES[getattr(request, "param", "3.14")])
    with subprocess.Popen([base / "bin/python", "-c", SERVER], text=True, bufsize=1,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def ask(pythons, server, directory):
    """Returns once the request is made and waits, since the server is blocked in a read."""
    while not Path(f"/proc/{server.pid}/stat").read_text().rpartition(") ")[2].startswith("S"):
        assert server.poll() is None
        time.sleep(0.01)
    asker = subprocess.Popen([pythons["3.14"], "-B", "-m", "jitlamp", "--pid", str(server.pid)],
                             cwd=directory, stderr=subprocess.PIPE, text=True)
    assert "waiting for process" in asker.stderr.readline()
    return asker


def test_pid_takes_a_snapshot_and_leaves_no_trace(pythons, server, tmp_path):
    asker = ask(pythons, server, tmp_path)
    folder, = tmp_path.iterdir()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert server.communicate("line\n")[0] == "1\nTrue\n"
    path = tmp_path / f"python-{server.pid}-1.heapsnapshot"
    assert asker.communicate()[1] == f"jitlamp: wrote {path}\n" and asker.returncode == 0
    assert list(tmp_path.iterdir()) == [path] and stat.S_IMODE(path.stat().st_mode) == 0o600
    assert Heap(path).frames("running serve")[0]["lines"].name == "list"


def test_a_request_stands_after_an_interrupt(pythons, server, tmp_path):
    asker = ask(pythons, server, tmp_path)
    asker.send_signal(signal.SIGINT)
    assert "will still write" in asker.communicate()[1]
    assert server.communicate("line\n")[0] == "1\nTrue\n"
    assert [path.suffix for path in tmp_path.iterdir()] == [".heapsnapshot"]


def test_pid_notices_that_the_process_has_ended(pythons, server, tmp_path):
    asker = ask(pythons, server, tmp_path)
    server.kill()
    assert "has ended" in asker.communicate()[1] and asker.returncode == 2
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("server", ["3.13"], indirect=True)
def test_pid_names_what_it_cannot_do(pythons, server, tmp_path):
    for version, pid, cause in [("3.14", server.pid, "runs 'python3.13', which is no Python 3.14"),
                                ("3.14", 2**31 - 1, "there is no process"),
                                ("3.13", server.pid, "--pid needs Python 3.14")]:
        assert cause in run(pythons[version], "-B", "-m", "jitlamp", "--pid", pid, cwd=tmp_path,
                            status=2)
    assert server.communicate()[0] == "True\n" and not list(tmp_path.iterdir())
