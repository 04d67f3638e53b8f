"""The objects that a real V8 gives the GDB JIT interface. Debian's node is built without that."""
from support import from_conda
from tools.crash.cores import kernel_core
from tools.crash.reports import report
from tools.generated.runtimes import undescribed_node

SCRIPT = """
function leaf(n) { if (n == 7) process.kill(process.pid, "SIGABRT"); return n + 1; }
function middle(n) { return leaf(n) * 2; }
%NeverOptimizeFunction(leaf);
%PrepareFunctionForOptimization(middle);
middle(1);
%OptimizeFunctionOnNextCall(middle);
middle(2);
middle(7);
"""


def test_node(tmp_path):
    node = undescribed_node(from_conda("nodejs=26") / "bin" / "node", tmp_path)
    (tmp_path / "a.js").write_text(SCRIPT)
    core = kernel_core([*node, "--allow-natives-syntax", "--gdbjit", "--gdbjit-full", "a.js"],
                       tmp_path)
    frames = report(node[-1], core)["threads"][0]["frames"]
    core.unlink()
    middle, = [frame for frame in frames if "middle" in (frame["function"] or "")]
    assert middle["unwound_by"] == "table"
    assert "frame pointer" not in [frame["unwound_by"] for frame in frames]
    assert frames[-1]["function"] == "_start"
