"""Programs in which two functions of one file have the same name. The first takes a quarter of
their time, or less. Each comes with the names that a profile must give the two."""
from support import run
from tools.profile.samples import profile

JAVASCRIPT = """alternate(
  function (n) { for (let i = 0; i < n; i++) if (i * i == 2) break; },
  function (n) { for (let i = 0; i < n; i++) if (i * i == 2) break; });
function alternate(light, heavy) {
    const start = process.cpuUsage();
    while (process.cpuUsage(start).user < 300e3) light(2e5), heavy(6e5);
}
"""
MINIFIED = JAVASCRIPT.replace("\n  f", "f")
PYTHON = """import time
class Light:
    def work(self):
        for _ in range(10000): pass
class Heavy:
    def work(self):
        for _ in range(30000): pass
while time.process_time() < 0.3:
    Light().work(), Heavy().work()
"""
LUA = """local light = {work = function() for i = 1, 1e4 do local _ = i % 7 end end}
local heavy = {work = function() for i = 1, 3e4 do local _ = i % 7 end end}
while os.clock() < 0.3 do light.work() heavy.work() end
"""
JAVA = """public class Twins {
    static volatile long kept;
    static void work(int steps) { while (steps-- > 0) kept += steps; }
    static void work(long steps) { while (steps-- > 0) kept += steps; }
    public static void main(String[] words) {
        for (int round = 0; round < 800; round++) { work(10000); work(30000L); }
    }
}
"""
LAMBDAS = """#include <ctime>
volatile long kept;
template <class Step> void repeat(long count, Step step) { while (count--) step(count); }
int main() {
    auto light = [](long step) {
        kept = kept * step; };
    auto heavy = [](long step) {
        kept = kept * step;
        kept = kept * step; };
    while (clock() < 300000) repeat(50000, light), repeat(150000, heavy);
}
"""
METHODS = """#include <ctime>
volatile long kept;
namespace {
struct Light { static void work() { for (long at = 0; at < 50000; at++) kept = kept * at; } };
struct Heavy { static void work() { for (long at = 0; at < 200000; at++) kept = kept * at; } };
}
int main() { while (clock() < 300000) Light::work(), Heavy::work(); }
"""


def check(folder, command, file, source, light, heavy):
    (folder / file).write_text(source)
    if file.endswith(".java"):
        run("javac", file, cwd=folder)
    elif file.endswith(".cc"):
        run("g++", "-O2", "-g", file, cwd=folder)
    found = profile("--rate", 499, "--", *command, cwd=folder)
    totals = {row["function"]: row["total"] for row in found.report["functions"]
              if (row["file"] or "").endswith(file)}
    assert totals.keys() >= {light, heavy} and totals[light] < totals[heavy], totals
    assert {light, heavy} <= {name.partition(" (")[0] for stack in found.stacks for name in stack}


def check_javascript(folder, node):
    command = [node, "--no-turbo-inlining", "a.js"]
    check(folder, command, "a.js", JAVASCRIPT, "<anonymous>:2", "<anonymous>:3")
    check(folder, command, "a.js", MINIFIED, "<anonymous>:1:20", "<anonymous>:1:88")
