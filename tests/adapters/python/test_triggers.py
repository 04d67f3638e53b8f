"""`python -m jitlamp` takes its snapshot whatever the program is doing, and leaves it running."""
import contextlib
import json
import os
import re
import signal
import socket
import stat
import subprocess
import textwrap

import pytest

from adapters.python.snapshots import ENVIRONMENT, PYTHON, Heap, python
from support import run


@contextlib.contextmanager
def started(directory, source, *arguments):
    (directory / "app.py").write_text(textwrap.dedent(source))
    with subprocess.Popen([PYTHON, "-m", "jitlamp", "--no-exit-snapshot", *arguments],
                          cwd=directory, env={**os.environ, **ENVIRONMENT}, text=True, bufsize=1,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT) as program:
        try:
            yield program
        finally:
            program.terminate()


def next_snapshot(program):
    line = program.stdout.readline()
    assert line.startswith("jitlamp: wrote "), line
    return line.split(" ", 2)[2].strip()


def test_the_main_thread_may_stay_in_c(tmp_path):
    """One call says that it is there and then blocks, and no signal interrupts it."""
    with started(tmp_path, """
        import os
        def wait(kept):
            os.system("echo ready; read line")
        wait([b"x" * 1000])
    """, "app.py") as program:
        assert program.stdout.readline() == "ready\n"
        program.send_signal(signal.SIGUSR2)
        path = next_snapshot(program)
        assert program.communicate("\n") == ("", None) and program.returncode == 0
    heap = Heap(tmp_path / path)
    assert heap.frames("running wait")[0]["kept"][0].size > 1000 and len(heap.threads) == 1
    assert stat.S_IMODE(os.stat(path).st_mode) == 0o600


def test_a_fork_gives_no_warning_and_both_sides_still_answer(tmp_path):
    with started(tmp_path, """
        import os, sys, warnings
        warnings.simplefilter("always")
        for _ in range(20):
            os.waitpid(os.fork() or os._exit(0), 0)
        child = os.fork()
        if not child:
            print(os.getpid(), flush=True)
            os._exit(len(sys.stdin.read()))
        sys.exit(os.wait()[1])
    """, "app.py") as program:
        for pid in int(program.stdout.readline()), program.pid:
            os.kill(pid, signal.SIGUSR2)
            assert next_snapshot(program).endswith(f"/python-{pid}-1.heapsnapshot")
        assert program.communicate() == ("", None) and program.returncode == 0


def test_the_program_has_the_signal_only_while_it_uses_it(tmp_path):
    with started(tmp_path, """
        import signal, sys
        before = signal.signal(signal.SIGUSR2, lambda *_: print("own", flush=True))
        signal.raise_signal(signal.SIGUSR2)
        signal.signal(signal.SIGUSR2, before)
        print(repr(signal.getsignal(signal.SIGUSR2)), flush=True)
        sys.stdin.read()
    """, "app.py") as program:
        assert "has its own use for signal" in program.stdout.readline()
        assert program.stdout.readline() == "own\n"
        assert "SIG_DFL" in program.stdout.readline()
        program.send_signal(signal.SIGUSR2)
        next_snapshot(program)


def request(path):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(path))
        client.sendall(b"GET / HTTP/1.0\r\n\r\n")
        with client.makefile() as answer:
            return int(answer.read().split()[-1])


def test_a_gunicorn_worker_answers_the_signal_and_lives(tmp_path):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(tmp_path / "socket"))
        listener.listen()
        (tmp_path / "app.py").write_text(textwrap.dedent("""
            import os
            seen = []
            def application(environ, start_response):
                seen.append(environ["PATH_INFO"])
                start_response("200 OK", [])
                return [b"%d" % os.getpid()]
        """))
        server = subprocess.Popen(
            [PYTHON, "-m", "jitlamp", "--no-exit-snapshot", "-m", "gunicorn", "--log-level=error",
             f"--bind=fd://{listener.fileno()}", "app"], cwd=tmp_path, text=True,
            env={**os.environ, **ENVIRONMENT}, pass_fds=[listener.fileno()],
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    with server:
        try:
            assert f"process {server.pid} has its own use" in server.stdout.readline()
            worker = request(tmp_path / "socket")
            os.kill(worker, signal.SIGUSR2)
            path = next_snapshot(server)
            assert request(tmp_path / "socket") == worker
        finally:
            server.terminate()
    assert server.returncode == 0
    assert len(Heap(tmp_path / path).roots["app"]["seen"].edges) == 1


def test_one_snapshot_when_resident_memory_reaches_the_size(tmp_path):
    with started(tmp_path, """
        import sys
        kept = []
        for line in sys.stdin:
            kept.append(b"x" * int(line))
    """, "--signal=none", "--at-memory", "0.1GB", "app.py") as program:
        program.stdin.write("20000000\n100000000\n")
        path = tmp_path / next_snapshot(program)
        assert program.communicate("20000000\n") == ("", None) and program.returncode == 0
    assert 100e6 <= json.loads(path.read_text())["snapshot"]["resident_bytes"] < 160e6
    assert Heap(path).main["kept"][0].size > 20_000_000


@pytest.mark.parametrize("limit, setting", [
    ("ulimit -v 150000", ""), ("ulimit -d 120000", ""), ("ulimit -Sv 150000", ""),
    ("true", "resource.setrlimit(resource.RLIMIT_AS, (150 << 20, 150 << 20))")])
def test_after_a_memory_error_the_snapshot_has_the_local_that_took_it_all(limit, setting, tmp_path):
    (tmp_path / "app.py").write_text(textwrap.dedent(f"""
        import resource
        {setting}
        def fill():
            kept = [None] * 400_000
            for at in range(len(kept)):
                kept[at] = (at, bytes(400))
        fill()
    """))
    output = run("sh", "-c", f'{limit}; exec "$0" -m jitlamp app.py', PYTHON, cwd=tmp_path,
                 env={**ENVIRONMENT, "PYTHONMALLOC": "pymalloc"}, status=1)
    path, = re.findall("jitlamp: wrote (.*)", output)
    assert output.endswith("MemoryError\n")
    found = json.loads((tmp_path / path).read_text())
    assert sum(found["nodes"][3::6]) > 50e6 and "frame fill" in found["strings"]


def test_a_signal_that_comes_at_the_very_end_is_answered(tmp_path):
    (tmp_path / "app.py").write_text("import signal; signal.raise_signal(signal.SIGUSR2)\n")
    assert python("-m", "jitlamp", "app.py", cwd=tmp_path).count("jitlamp: wrote") == 2
