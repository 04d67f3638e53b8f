"""Each block of commands in the manual is run as it stands, against an installed tree, among the
programs and files that it names."""
import re
import shutil

import pytest

from manual.pages import blocks
from manual.test_code import vm_from
from support import BUILD, ROOT, run

# Lines that are left out, and where they are run instead.
ELSEWHERE = {
    r"make \w+|sudo make install|scripts/": "tests/packages, and CI itself",
    r"pip install|luarocks ": "tests/adapters",
    r"python -m jitlamp -m gunicorn|kill -USR2 \$\(pgrep": "tests/adapters, with a real gunicorn",
    r"python -m jitlamp --pid": "tests/current, since Debian has no Python 3.14",
    r".*\bjulia ": "tests/current, since Debian has no Julia",
    r"jitlamp (gdb|lldb) \[": "nowhere: it is a synopsis",
    r"jitlamp coverage /usr/bin/ceph-osd": "make bench",
}
SHELL = r"""
set -e
trap 'builtin kill $(jobs -p) 2>/dev/null || true' EXIT
# What a person does by eye: wait for the server, and then for its snapshot.
kill() {
    until [ -e ready ]; do sleep 0.05; done
    builtin kill "$@"
    until jitlamp heap summary {python-,Heap.}*[0-9].heapsnapshot &>/dev/null; do sleep 0.2; done
}
shopt -s nullglob
# A uprobe is for the whole machine, so this one stays in perf's cache.
perf() { if [ "$1" = probe ]; then command perf probe --cache --list; else command perf "$@"; fi; }
"""
FILES = {
    "server.cpp": """struct Parser { int next(); }; int Parser::next() { return 1; }
        extern "C" { int parse_request() { for (volatile int turn = 0; turn < 1e8;) turn += 1;
        return 0; } void http_get() {} void get_item_locked() {} }
        int main() { return parse_request(); }""",
    "tests.c": "#include <stdlib.h>\nint main(void) { char *p = malloc(1); free(p); return *p; }",
    "busy.c": """#include <time.h>
        int main(void) { while (clock() < 400000) for (volatile int n = 0; n < 1e6;) n++; }""",
    "addresses.txt": "parse_request+0x4\n",
    "script.lua": "local sum = 0\nfor index = 1, 1e8 do sum = sum + index % 7 end\n",
    "server.py": "import time\nopen('ready', 'w')\ntime.sleep(300)\n",
    "server.js": "require('fs').writeFileSync('ready', ''); setTimeout(() => 0, 300000);",
    "program.toy": "fn main() {\n let i = 0;\n while i < 200000000 { i = i + 1; }\n return 0;\n}\n",
    "main.rs": "fn main() {}",
}
# What a block needs to have been done before it, and a pattern for its output and its files.
NODE = "node --heapsnapshot-signal=SIGUSR2 server.js & kill -USR2 $!;"
PROFILE = "perf record -e cpu-clock ./server;"
SERVER = """while echo tick 1; do sleep 0.02; done | build/tests/tracing/trace_server >ready &
    PID=$!; until [ -s ready ]; do sleep 0.05; done
    jitlamp() { [ "$2" != record ] || set -- "$@" --duration 1; command jitlamp "$@"; };"""
BUSY = "cc -g busy.c -o server;"
SLEEPER = "sleep 300 & PID=$!;"
EXPECTED = {
    "README-1": (BUSY + SLEEPER + "dump ./my-vm; cp FIRST.heapsnapshot server.heapsnapshot;",
                 r"(?s)nanosleep.*busy.c:2.*Breakpoint 1, .*answer.*SIGILL.*script.js:42.*heap"),
    "attaching-1": (SERVER, r"(?s)server:tick +event.*> server:request.*\d  server:tick"),
    "debugging-2": ("", r"price_of .*crash.c"),
    "embedding-1": ("cp shortest.c vm.c;", "a.out"),
    "heaps-1": (NODE + "node() { :; };", "(?i)suspect"),
    "indexing-1": ("", r"(?s)Parser::next.*http_get.*get_item_locked"),
    "lua-1": ("", r"TRACE_1.*script.lua"),
    "perf-1": ("", r"(?s)main +program.toy:3.*Disassembly"),
    "profiling-1": (SLEEPER, r"(?s)is_prime +\S*slow.toy:\d+.*of wall time.*sleep.*flame.html"),
    "profiling-2": (BUSY, r"(?s)flat%.*main \S*busy.c:2.*server.folded"),
    "python-1": ("", "(?i)wrote.*python-"),
    "recipes-1": ("python server.py & PID=$!; until [ -e ready ]; do sleep 0.05; done;"
                  "jitlamp() { until command jitlamp \"$@\" | grep server.py:3; do :; done; };",
                  r"python +<module>"),
    "recipes-2": ("dump lli-19 program.bc;", r"(?s)SIGSEGV.*price_of"),
    "recipes-3": (BUSY + SLEEPER, r"(?s)main +\S*busy.c:2.*of wall time.*flame.html"),
    "recipes-4": (SERVER, r"(?s)server:request.*slow\.json"),
    "recipes-5": ("", r"(?m)^heap\.html$"),
    "recipes-6": ("", "(?i)wrote.*python-"),
    "recipes-7": ("", r"(?s)SIGSEGV.*price_of "),
    "recipes-8": ("", r"TRACE_1"),
    "recipes-9": (PROFILE, r"(?s)Parser::next.*server.cpp:2"),
    "symbolizing-1": ("", r'(?s)parse_request at .*"function": "parse_request"'),
    "symbolizing-2": (PROFILE, r"(?s)server.cpp:2.*in main .*tests.c:2"),
    "symbolizing-3": ("", r"(?s)indexed the addresses of \d+ functions.*parse_request at "),
    "tracing-1": ("", r"\.trace\n"),
    "tracing-2": ("", r"(?s)Breakpoint 1, .*collect.*sdt_gc:collect"),
    "auditing-$1": ("", r"Compared \d+ functions"),
    "auditing-$3": ("", "functions disagree with their tables"),
    "crashes-$1": ("", r"(?s)#0 .*read_field .*Open spans"),
    "embedding-$1": ("", r"#0 +answer \(\) at script.js:42\n#1 .* in main"),
    "stacks-$1": ("jitlamp() { until command jitlamp \"$@\" | grep -A99 deadlock; do :; done; };",
                  r"(?s)deadlock of 2 threads.*16 threads"),
    "tracing-$1": ("", r"< gc:collect = 4096"),
    "README-$2": ("", r"(?s)#0 .*\?\? .*#0 .*read_field .*crash.toy:35"),
}
# These end with a finding or a crash, as the manual says.
MAY_FAIL = r"jitlamp (same-code|check-unwind)|JITLAMP_TRACE='\*' ./toy|ASAN_SYMBOLIZER_PATH"


def scripts():
    prompted = {name.rsplit("-", 1)[0] + "-$" + name.rsplit("-", 1)[1]:
                re.findall(r"(?m)^\$ (.*)", text) for name, text in blocks("").items()}
    for name, lines in {**{name: text.splitlines() for name, text in blocks("sh").items()},
                        **prompted}.items():
        kept = [f"{line} || true" if re.match(MAY_FAIL, line) else line for line in lines
                if line and not re.match("|".join(ELSEWHERE), line)]
        if kept:
            yield pytest.param(name, "\n".join(kept), id=name)


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    top = tmp_path_factory.mktemp("manual")
    run("cmake", "--install", BUILD, "--prefix", top / "prefix")
    files = top / "files"
    files.mkdir()
    for name, text in {**FILES, "vm.c": vm_from(blocks("c")["tracing-1"])}.items():
        (files / name).write_text(text)
    for name in ("toy/crash.toy", "lli/crash.c", "shortest.c"):
        shutil.copy(ROOT / "examples" / name, files)
    for name, target in {"build": BUILD, "examples": ROOT / "examples",
                         "my-vm": BUILD / "examples/shortest",
                         "toy": BUILD / "examples/toy"}.items():
        (files / name).symlink_to(target)
    run("sh", "-ec", f"""
        g++ -g -no-pie server.cpp -o server
        clang-19 -g -fsanitize=address tests.c -o tests
        cc -O2 '-I{ROOT}/include' vm.c '{BUILD}/libjitlamp.a' -o vm
        echo 'void run_filler(void) {{}}' >>crash.c
        clang-19 -g -emit-llvm -c crash.c -o program.bc
        for name in FIRST SECOND; do node -e "v8.writeHeapSnapshot('$name.heapsnapshot')"; done
    """, cwd=files)
    return top


@pytest.mark.parametrize("name, script", scripts())
def test_block(top, name, script, tmp_path):
    before, pattern = EXPECTED[name]
    prefix = top / "prefix"
    shutil.copytree(top / "files", tmp_path, symlinks=True, dirs_exist_ok=True)
    (tmp_path / "script").write_text(f"""{SHELL}
        PATH='{prefix}/bin':/usr/bin:$PATH
        python() {{ exec /usr/bin/python3 -B "$@"; }}
        dump() {{ (ulimit -c unlimited; "$@") &>/dev/null || mv core* core &>/dev/null || :; }}
        {before}\n{script.replace("PREFIX", str(prefix))}\n ls\n""")
    # The first debugger reads the input. perf would take a pipe for its samples.
    command = "cat >input; bash script <input >output 2>&1; status=$?; cat output; exit $status"
    output = run("sh", "-c", command, cwd=tmp_path, input="run\nbt\n", env={
        "HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), "PAGER": "cat",
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib",
        "LUA_CPATH": f"{prefix}/lib/lua/5.1/?.so", "PYTHONPATH": f"{BUILD}/tests/adapters/python"})
    assert re.search(pattern, output), output
