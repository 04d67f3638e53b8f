"""Which program `jitlamp lldb` runs, among the names that distributions give it."""
import pytest

from support import JITLAMP, run


def choose(directory, with_python, without_python, status):
    for name in with_python + without_python:
        check = 73 if name in with_python else 0
        (directory / name).write_text(
            f'#!/bin/sh\ncase "$*" in *os._exit*) exit {check};; esac; echo {name}\n')
        (directory / name).chmod(0o755)
    return run(JITLAMP, "lldb", status=status, env={"PATH": str(directory), "JITLAMP_LLDB": ""})


@pytest.mark.parametrize("with_python, without_python, chosen", [
    (["lldb", "lldb-21"], [], "lldb"),
    (["lldb-19", "lldb-21", "lldb-20", "lldb-dap-22", "lldb-server-22"], [], "lldb-21"),
    (["lldb-30"], [], "lldb-30"),
    (["lldb-19"], ["lldb", "lldb-21"], "lldb-19")])
def test_the_default_or_else_the_newest_with_python(tmp_path, with_python, without_python, chosen):
    assert choose(tmp_path, with_python, without_python, 0) == f"{chosen}\n"


def test_with_no_python_the_first_choice_is_named_once(tmp_path):
    message, = choose(tmp_path, [], ["lldb-20", "lldb-21"], 2).splitlines()
    assert "lldb-21 has no working Python" in message
