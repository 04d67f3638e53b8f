"""The jitlamp command itself."""
import shutil

import pytest

from debugger.drive import HOSTS
from support import BUILD, JITLAMP, ROOT, run


def fake(tmp_path, script):
    path = tmp_path / "debugger"
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


@pytest.mark.parametrize("command", [[], ["gdb"], ["lldb"]])
def test_help_has_an_example(command):
    assert "Example:\n  jitlamp " in run(JITLAMP, *command, "--help")


def test_usage_errors():
    assert "Usage:" in run(JITLAMP, status=2)
    assert 'no command "dbx"' in run(JITLAMP, "dbx", status=2)


@pytest.mark.parametrize("name, package", [("gdb", "gdb"), ("lldb", "python3-lldb-19")])
def test_a_missing_debugger_or_python_is_named_with_what_to_install(name, package, tmp_path):
    variable = f"JITLAMP_{name.upper()}"
    for env, cause in (({"PATH": str(tmp_path), variable: ""}, f"cannot run {name}:"),
                       ({variable: "/no/such"}, f"cannot run /no/such, named by {variable}"),
                       ({variable: fake(tmp_path, "exit 0")}, "has no working Python")):
        output = run(JITLAMP, name, status=2, env=env)
        assert cause in output and "apt-get install" in output and package in output


def test_every_argument_and_the_status_pass_through(tmp_path):
    debugger = fake(tmp_path, 'case "$*" in *os._exit*) exit 73;; esac; printf "[%s]" "$@"; exit 5')
    arguments = ["--help", "a b", "", "'$(x)\"", "--args", "-ix"]
    output = run(JITLAMP, "gdb", *arguments, status=5, env={"JITLAMP_GDB": debugger})
    assert output.endswith("jitlamp_gdb.py]" + "".join(f"[{part}]" for part in arguments))


@pytest.mark.parametrize("name, arguments", [
    ("gdb", ["-nx", "-batch", "-ex", "run", "-ex", "bt", "--args"]),
    ("lldb", ["-x", "-b", "-o", "run", "-k", "bt", "--"])])
def test_an_installed_tree_works_from_an_awkward_path(name, arguments, tmp_path):
    prefix = tmp_path / "it's a `tree` $HOME"
    (prefix / "bin").mkdir(parents=True)
    shutil.copy(BUILD / "jitlamp", prefix / "bin")
    shutil.copytree(ROOT / "debugger", prefix / "share" / "jitlamp")
    output = run(prefix / "bin" / "jitlamp", name, *arguments, HOSTS / "host",
                 "add:0:3000 call:2999,crash", status=None)
    assert "gen.src:29993" in output
