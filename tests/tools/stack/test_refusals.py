"""Each process that cannot be looked at gets a message with the cause and the remedy."""
import os
import subprocess
from pathlib import Path

import pytest

from support import JITLAMP, run
from tools.stack.looks import ORDINARY, SHAPES, Target, refusal, status_of, wait_until

NO_CAPABILITIES = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]


def test_no_such_process():
    assert "there is no process 2147483647; `ps -e`" in refusal(2 ** 31 - 1)


@pytest.mark.parametrize("word", ["0", "node", "1x", "2147483648"])
def test_not_an_id(word):
    assert "is not the id of a process" in refusal(word)


def test_a_zombie():
    with subprocess.Popen(["true"]) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        assert "is a zombie until its parent waits" in refusal(process.pid)


def test_a_process_that_is_already_traced():
    with Target(SHAPES, "plain") as target:
        with subprocess.Popen(["gdb", "-nx", "-q", "-p", str(target.pid)], stdin=subprocess.PIPE,
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as gdb:
            wait_until(lambda: status_of(target.pid)["TracerPid"] != "0", "gdb")
            message = refusal(target.pid)
        assert f"already traced by gdb (process {gdb.pid})" in message and "detach" in message
        target.finish()


def test_a_32_bit_process(tmp_path):
    """It writes "ready", and reads its input."""
    run("cc", "-m32", "-nostdlib", "-static", "-xassembler", "-", "-o", tmp_path / "old", input="""
        .globl _start
        _start: mov $4, %eax; mov $1, %ebx; mov $text, %ecx; mov $6, %edx; int $0x80
        mov $3, %eax; mov $0, %ebx; mov %esp, %ecx; int $0x80
        mov $1, %eax; int $0x80
        text: .ascii "ready\\n"
        """)
    with Target(tmp_path / "old") as target:
        assert "runs a 32-bit program" in refusal(target.pid)


def test_a_process_that_is_not_dumpable(public):
    with Target(*ORDINARY, public(SHAPES), "undumpable") as target:
        message = refusal(target.pid, [*ORDINARY, public(JITLAMP)])
    assert "it is not dumpable" in message and "CAP_SYS_PTRACE" in message


def test_another_user(public):
    """Where the tests are not root's, another user namespace has to stand for another user."""
    with Target(SHAPES, "plain") as target:
        if ORDINARY:
            assert "it belongs to user 0; run as root" in refusal(
                target.pid, [*ORDINARY, public(JITLAMP)])
        assert "outside this user namespace" in refusal(
            target.pid, ["unshare", "--map-root-user", JITLAMP])


def test_root_without_its_capabilities():
    with Target("unshare", "--map-root-user", SHAPES, "plain") as target:
        message = refusal(target.pid, ["nsenter", "--preserve-credentials", "--user", "--target",
                                       target.pid, *NO_CAPABILITIES, JITLAMP])
    assert "capabilities that this process lacks" in message and "--cap-add" in message


def test_proc_of_another_namespace():
    assert "shows another PID namespace" in refusal(
        1, ["unshare", "--map-root-user", "--pid", "--fork", JITLAMP])


def test_a_kernel_thread(tmp_path):
    """A container shows none, so a process of the test's own gets a kernel thread's flags."""
    with Target(SHAPES, "plain") as target:
        path = f"/proc/{target.pid}/task/{target.pid}/stat"
        fields = Path(path).read_text().split(" ")
        fields[8] = str(0x208040)
        (tmp_path / "stat").write_text(" ".join(fields))
        assert "is the kernel thread" in refusal(target.pid, [
            "unshare", "--map-root-user", "--mount", "sh", "-c",
            f'mount --bind "$0" {path} && exec "$@"', tmp_path / "stat", JITLAMP])


@pytest.mark.parametrize("scope, advice", [(1, "set that to 0"), (3, "boots")])
def test_yama_is_named(tmp_path, scope, advice):
    """Not every kernel has Yama. Here a user namespace refuses, and the setting is a file."""
    (tmp_path / "yama").mkdir()
    (tmp_path / "yama/ptrace_scope").write_text(f"{scope}\n")
    with Target("unshare", "--map-root-user", *NO_CAPABILITIES, SHAPES, "plain") as target:
        message = refusal(target.pid, [
            "unshare", "--map-root-user", "--mount", "sh", "-c",
            'mount --bind "$0" /proc/sys/kernel && exec "$@"', tmp_path, *NO_CAPABILITIES, JITLAMP])
    assert f"ptrace_scope is {scope}" in message and advice in message


def test_a_limit_on_the_size_of_files():
    with Target(SHAPES, "deep", 1000) as target:
        assert "no room for the stacks" in refusal(target.pid, ["prlimit", "--fsize=4096", JITLAMP])
        target.finish()
