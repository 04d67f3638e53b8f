"""Debian's JDK."""
import pytest

from tools.frames.java import JavaChecks, Jdk, java_functions, misstate_version, waiting
from tools.stack.looks import functions_of, look


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    return Jdk("/usr/lib/jvm/default-java", tmp_path_factory.mktemp("classes"))


class TestDebian(JavaChecks):
    pass


def test_a_version_that_cannot_be_verified_gets_native_frames_and_the_reason(java):
    with waiting(java, "wait") as target:
        misstate_version(target.pid, 99)
        report = look(target.pid, status=1)
    assert not any(map(java_functions, report["threads"]))
    assert any("Java_Waiting_block" in functions_of(thread) for thread in report["threads"])
    assert sum("Java frames" in line and "JDK 99" in line for line in report["missing"]) == 1
