"""Sites on AArch64, under qemu-user. The command that reads the trace is the native build's."""
import pytest

from support import BUILD, run
from tracing.drive import FORMS, HERE, bare, compile_to

NATIVE = BUILD.parent.parent / "jitlamp"


@pytest.mark.parametrize("compiler", ["aarch64-linux-gnu-gcc -O0", "aarch64-linux-gnu-gcc -O2",
                                      "clang-19 --target=aarch64-linux-gnu -O2"])
def test_every_form_gives_the_same_trace(tmp_path, compiler):
    compile_to(tmp_path / "forms", compiler, "-static", HERE / "forms.c")
    run(NATIVE, "trace", "record", "-o", tmp_path / "t", "qemu-aarch64", tmp_path / "forms")
    assert bare(run(NATIVE, "trace", "print", tmp_path / "t")) == FORMS
    assert "vm:ten" in run(NATIVE, "trace", "list", tmp_path / "forms")
