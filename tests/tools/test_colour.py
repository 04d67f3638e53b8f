"""On a terminal, colour is all that is added to what a pipe gets."""
import contextlib
import json
import os
import pty
import re
import subprocess
import tty

import pytest

from support import JITLAMP, ROOT, run

TRACE = ROOT / "tests/tracing/version-1.trace"
SNAPSHOT = ROOT / "tests/tools/snapshot/sample.heapsnapshot"
HEADING, BAD, GOOD, OWN, END = (f"\033[{code}m" for code in (1, "1;31", 32, 36, 0))
SOURCE = r"""
#include <pthread.h>
#include <time.h>
#include <unistd.h>
pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
void stick(void) { pthread_mutex_lock(&lock); pthread_mutex_lock(&lock); }
void spin(void) { while (clock() < CLOCKS_PER_SEC / 10) for (volatile int i = 0; i < 99999; i++); }
int main(int count, char **words) { count > 1 ? spin() : stick(); return 0; }
"""


def on_terminal(*words, stream="stdout", **variables):
    """What that stream shows on a terminal, and what the other gives to a pipe."""
    screen, terminal = pty.openpty()
    tty.setraw(terminal)
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", "DEBUGINFOD_URLS": "",
                   **variables}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: terminal}
    with subprocess.Popen([JITLAMP, *map(str, words)], env=environment, **streams) as process:
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # EIO is a terminal's end of file
            while more := os.read(screen, 65536):
                shown += more
        os.close(screen)
        return shown.decode(), (process.stdout or process.stderr).read().decode()


def in_pipe(*words):
    return on_terminal(*words, stream="stderr")[1]


def without_colour(text):
    return re.sub(r"\033\[[\d;]+m([^\033]*)\033\[0m", r"\1", text)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("colour")
    (folder / "own.c").write_text(SOURCE)
    for name, level in (("own", "-O0"), ("other", "-O1")):
        run("cc", "-g", level, "own.c", "-o", name, cwd=folder)
    return folder / "own"


@pytest.mark.parametrize("words, coloured", [
    ("help", HEADING + "Commands:"), ("help crash", HEADING + "Options:"),
    ("same-code OWN OWN", GOOD + "The code is the same."), ("same-code OWN OTHER", BAD),
    ("check-unwind OWN", "disagree with their tables." + END), ("coverage OWN", HEADING),
    ("trace check TRACE", END + ": "), ("trace print TRACE --summary", HEADING),
    ("heap summary SNAPSHOT", HEADING), ("heap top SNAPSHOT", HEADING),
    ("heap paths SNAPSHOT (string)", HEADING), ("heap suspects SNAPSHOT", BAD + "Suspect 1:")])
def test_a_report(words, coloured, program):
    files = {"OWN": program, "OTHER": program.parent / "other", "TRACE": TRACE,
             "SNAPSHOT": SNAPSHOT}
    words = [files.get(word, word) for word in words.split()]
    shown, plain = on_terminal(*words)[0], in_pipe(*words)
    assert coloured in shown and "\033" not in plain
    assert without_colour(shown) == plain
    assert on_terminal(*words, NO_COLOR="0")[0] == on_terminal(*words, TERM="dumb")[0] == plain
    if words[0] != "help":
        assert on_terminal(*words, "--json")[0] == in_pipe(*words, "--json")


def test_each_stream_is_judged_by_itself():
    plain = 'jitlamp: there is no command "\\x1b[31m"; see `jitlamp --help`\n'
    assert on_terminal("\033[31m") == ("", plain)
    assert on_terminal("\033[31m", stream="stderr") == (
        plain.replace("jitlamp:", f"{BAD}jitlamp:{END}"), "")
    assert on_terminal("\033[31m", stream="stderr", NO_COLOR="1") == (plain, "")


def test_a_stack_marks_the_verdict_and_the_users_own_frames(program, tmp_path):
    link = tmp_path / "\033[5m"
    link.symlink_to(program)
    with subprocess.Popen([link]) as process:
        try:
            while "deadlock" not in (plain := in_pipe("stack", process.pid)):
                assert process.poll() is None and plain
            shown = on_terminal("stack", process.pid)[0]
            as_json = on_terminal("stack", "-p", process.pid, "--json")[0]
        finally:
            process.kill()
    assert without_colour(shown) == plain and "\033" not in plain and r"\x1b[5m" in shown
    assert re.findall(f"{re.escape(OWN)}(.*?)\033", shown) == ["stick", "main"]
    assert f"{BAD}\nA deadlock of 1 thread" in shown and f"{HEADING}Thread {process.pid}" in shown
    assert json.loads(as_json) and "\033" not in as_json


def test_a_profile_marks_the_users_own_functions(program, tmp_path):
    words = ["profile", "--rate", 999, "-o", tmp_path / "p.folded", "--", program, "spin"]
    shown = on_terminal(*words, stream="stderr")[0]
    assert set(re.findall(f"{re.escape(OWN)}(.*?)\033", shown)) - {"main"} == {"spin"}
    assert "\033" not in (tmp_path / "p.folded").read_text()
    assert "\033" not in on_terminal(*words)[1]
    assert "\033" not in on_terminal(*words, stream="stderr", TERM="dumb")[0]  # nor any progress
