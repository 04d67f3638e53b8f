"""Debian's runtimes. tests/current/test_generated.py has the newest."""
from pathlib import Path

import pytest

from tools.generated import runtimes
from tools.generated.running import PROGRAMS

DEBIAN = Path("/usr/bin")


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(flag, tmp_path):
    runtimes.check_node("node", flag, tmp_path)


@pytest.mark.parametrize("options", [[], ["-XX:CompileCommand=exclude,Busy::middle"]],
                         ids=["compiled", "interpreted between"])
def test_java(options, tmp_path):
    runtimes.check_java(DEBIAN, tmp_path, *options)


def test_a_java_map_that_is_out_of_date(tmp_path):
    runtimes.check_outdated_java_map(DEBIAN, tmp_path)


def test_erlang(tmp_path):
    runtimes.check_erlang(DEBIAN, tmp_path)


def test_the_remedy_for_node_under_another_name(tmp_path):
    runtimes.check_remedy([*runtimes.undescribed_node("node", tmp_path), PROGRAMS / "busy.js"],
                          "--perf-basic-prof", tmp_path)


def test_the_remedy_for_erlang(tmp_path):
    runtimes.check_remedy(runtimes.erlang(DEBIAN, tmp_path), "+JPperf true", tmp_path, False)


def test_the_remedy_for_php(tmp_path):
    (tmp_path / "a.php").write_text('<?php echo "ready\\n"; for ($at = 0;; $at = $at + 1 & 7);')
    runtimes.check_remedy(["php", "-dopcache.enable_cli=1", "-dopcache.jit_buffer_size=8M",
                           "-dopcache.jit=tracing", "-dopcache.file_update_protection=0",
                           "a.php"], "opcache.jit_debug", tmp_path, False)
