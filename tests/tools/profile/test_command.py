"""The command line of `jitlamp profile`, around real processes."""
import json
import os
import pty
import re
import select
import signal
import subprocess

import pytest

from support import JITLAMP, run

# It spins until its input ends, or for as many milliseconds of CPU time as its argument says.
SPINNER = """
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
void spin(void) { for (volatile int turn = 0; turn < 1000000;) turn++; }
int main(int count, char **words) {
    puts("spinning");
    fflush(stdout);
    while (count > 1 ? clock() < atoi(words[1]) * 1000 : !poll(&(struct pollfd){0, POLLIN}, 1, 0))
        spin();
    return count > 2 ? atoi(words[2]) : 0;
}
"""
PATIENCE_SECONDS = 120


@pytest.fixture(scope="module")
def spinner(tmp_path_factory):
    directory = tmp_path_factory.mktemp("spinner")
    (directory / "spinner.c").write_text(SPINNER)
    run("cc", "-g", "spinner.c", "-o", "spinner", cwd=directory)
    return directory / "spinner"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def running(spinner):
    with subprocess.Popen([spinner], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process
    assert process.returncode == 0


def profile(*arguments):
    return subprocess.run([JITLAMP, "profile", *map(str, arguments)], stdin=subprocess.DEVNULL,
                          capture_output=True, text=True, timeout=PATIENCE_SECONDS)


def read_until(descriptor, pattern):
    seen = b""
    while not re.search(pattern, seen):
        assert select.select([descriptor], [], [], PATIENCE_SECONDS)[0], seen
        more = os.read(descriptor, 1 << 16)
        assert more, seen
        seen += more
    return seen


def test_a_command_keeps_its_output_and_its_status(spinner, tmp_path):
    result = profile("-o", "p.folded", "-o", "p.html", "--", spinner, 400, 3)
    assert (result.returncode, result.stdout) == (3, "spinning\n")
    assert re.search(r"Lines, by own time\n.* spin +\S*spinner.c:6\n", result.stderr)
    assert "\033" not in result.stderr
    assert re.search(r"(?m);main;spin \d+$", (tmp_path / "p.folded").read_text())
    assert sorted(os.listdir()) == ["p.folded", "p.html"]


def test_json_is_alone_on_standard_output(spinner):
    result = profile("--json", spinner, 400)
    assert (result.returncode, result.stderr) == (0, "spinning\n")
    report = json.loads(result.stdout)
    assert (report["functions"][0]["function"], report["clock"]) == ("spin", "cpu")


def test_a_process_is_reported_on_standard_output(running):
    result = profile("-p", running.pid, "--duration", 0.2, "--wall")
    assert (result.returncode, result.stderr) == (0, "") and " of wall time in " in result.stdout


def test_a_crash_gives_the_report_and_its_signal():
    result = profile("sh", "-c", "ulimit -c 0; kill -SEGV $$")
    assert result.returncode == 128 + signal.SIGSEGV
    assert re.match(r"(?s)Profile of .*sh was ended by a signal: Segmentation fault", result.stderr)


def test_a_command_that_cannot_be_run(tmp_path):
    (tmp_path / "text").touch()
    for name, status in (("./absent", 127), ("./text", 126)):
        result = profile("-o", "p.html", name)
        assert result.returncode == status
        assert re.fullmatch(f"jitlamp: cannot run {name}: .*\n", result.stderr)
    assert os.listdir() == ["text"]


def test_the_report_does_not_wait_for_a_command_that_outlives_the_duration(spinner):
    with subprocess.Popen([JITLAMP, "profile", "--json", "--duration", "0.1", spinner],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert json.loads(read_until(process.stdout.fileno(), b"\n"))["clock"] == "cpu"
        assert process.poll() is None
    assert process.returncode == 0


def test_the_caller_gets_the_cpu_time_of_a_command_that_outlives_the_duration(spinner):
    before = os.times()
    assert profile("--duration", 0.01, spinner, 600).returncode == 0
    after = os.times()
    assert (after.children_user + after.children_system
            > before.children_user + before.children_system + 0.55)


def test_a_pipe_ends_when_the_command_closes_it():
    reader, writer = os.pipe()
    with subprocess.Popen([JITLAMP, "profile", "bash", "-c", f"exec >&- {writer}>&-; read || :"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          pass_fds=[writer]) as process:
        os.close(writer)
        for pipe in (process.stdout.fileno(), reader):
            assert select.select([pipe], [], [], PATIENCE_SECONDS)[0] and not os.read(pipe, 1)
        assert process.poll() is None
    os.close(reader)
    assert process.returncode == 0


@pytest.mark.parametrize("is_attached", [False, True])
def test_a_terminal_shows_progress_and_ctrl_c_gives_a_full_report(spinner, running, is_attached):
    """Nothing is drawn over a command's output. This one speaks once it has run for a while."""
    script = ('(until [ $(cut -d" " -f14 /proc/$$/stat) -ge 30 ]; do sleep 0.1; done; echo busy) & '
              'exec "$0"')
    target = ["-p", str(running.pid)] if is_attached else ["sh", "-c", script, spinner]
    child, terminal = pty.fork()
    if not child:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execve(JITLAMP, [JITLAMP, "profile", "-o", "p.folded", *target],
                  {**os.environ, "TERM": "xterm", "NO_COLOR": "1"})
    try:
        shown = read_until(terminal,
                           rb"profiling: \d+ s, \d\d+ samples" if is_attached else rb"busy\r\n")
        os.write(terminal, b"\3")
        report = read_until(terminal, rb"cut short")
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    finally:
        os.close(terminal)
    assert status == (0 if is_attached else -signal.SIGINT)
    assert re.search(rb"(?s)\r\nProfile of .*Functions, by own time.* spin ", report)
    assert (b"\033[K\r\nProfile of" in report if is_attached else
            shown.startswith(b"profiling; Ctrl-C") and b"\033" not in shown + report)
    assert ";main;spin " in open("p.folded").read()


def test_without_proc_the_command_is_not_run():
    output = run("unshare", "--map-root-user", "--mount", "sh", "-c",
                 'mount -t tmpfs none /proc && "$0" profile -- touch ran', JITLAMP, status=2)
    assert "/proc is missing" in output and not os.listdir()


@pytest.mark.parametrize("words, message", [
    ("-o p.svg", '-o takes a name that ends in .html, .folded or .pb.gz, not "p.svg"'),
    ("-o -", 'not "-"'),
    ("-o good.html -o absent/p.html", "cannot write absent/p.html: No such file"),
    ("-o folder.folded", "cannot write folder.folded: it is not a regular file"),
    (f"-p {2**31 - 1}", "profile takes a command to run, or -p"),
    ("--rate 0", '--rate takes a number from 1 to 10000, not "0"'),
    *((f"--duration={value}", f'--duration takes a number of seconds above 0, not "{value}"')
      for value in ("", "0", "-1", "1s", "nan", "1e99"))])
def test_a_mistake_is_refused_before_the_command_runs(words, message):
    os.mkdir("folder.folded")
    result = profile(*words.split(), "--", "touch", "ran")
    assert result.returncode == 2 and re.fullmatch(r"jitlamp: .*\n", result.stderr)
    assert message in result.stderr and os.listdir() == ["folder.folded"]
