"""Each piece of code in the manual is compiled and run. A fragment gets a program around it."""
import re
import sys

import pytest

from manual.pages import PAGES, blocks, dead_links
from support import BUILD, JITLAMP, ROOT, run

PRELUDE = """
#include <jitlamp/aot.h>
#include <jitlamp/derive.h>
#include <jitlamp/heap.h>
#include <jitlamp/jit.h>
#include <jitlamp/trace.h>
#include <assert.h>
#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* mov rax, rdi; add rax, rsi; six nops; ret */
const uint8_t bytes[40] = "\\x48\\x89\\xf8\\x48\\x01\\xf0\\x90\\x90\\x90\\x90\\x90\\x90\\xc3";
jitlamp_range range = {0x10000000, sizeof bytes};
jitlamp_function function = {.size = sizeof function, .name = "outer", .ranges = &range,
                             .range_count = 1, .file = "demo.src"};
jitlamp_error error;

__attribute__((constructor)) static void place_code(void)
{
    memcpy(mmap((void *)range.start, sizeof bytes, PROT_READ | PROT_WRITE | PROT_EXEC,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0), bytes, sizeof bytes);
}
"""
GDB = "gdb -nx -batch ./host -ex run"
ADD = "assert(!jitlamp_jit_add(&function, NULL));"
# The listing in deriving.md, and a stop before it is called.
DERIVED_CODE = r"""range.length = 16;
    memcpy((void *)range.start, "\x53\x48\x89\xfb\x48\x01\xf7\x48\x89\xf8\x48\x0f\xaf\xc3\x5b\xc3",
           range.length);"""
RUN_DERIVED = "raise(SIGTRAP); assert(((long (*)(long, long))range.start)(3, 4) == 21);"
VM = """
typedef struct heap { unsigned long live; } heap;
#define count_roots(heap) 12
#define sweep(heap) 4096
"""


def in_main(before, after):
    return lambda text: f"{PRELUDE} int main(void) {{ {before}\n{text}\n{after} }}"


def vm_from(text):
    return VM + text.replace("    ...", "    collect(&(heap){81920});")


def forking(text):
    whole = blocks("c")["writing-heaps-1"]
    return whole[:whole.index("    return jitlamp_heap_write")] + "jitlamp_status status;" + (
        text.replace("...\n", "do {") + "} while (status == JITLAMP_ERROR_BUSY); return status; }")


# How each becomes a program; then a shell command, and a pattern for what that prints.
PROGRAMS = {
    "README-1": (in_main("uintptr_t code = 0x1000; size_t length = 1;",
                         "assert(jitlamp_jit_lookup(range.start, NULL, NULL));"), "./host", "^$"),
    "aot-1": (in_main("jitlamp_function *functions = &function; size_t count = 1;", ""),
              "./host && nm code.o", "T outer"),
    "aot-2": (in_main("uint32_t call_offset = 6;", """
        jitlamp_aot *aot;
        jitlamp_aot_options options = {.size = sizeof options, .kind = JITLAMP_AOT_OBJECT,
                                       .descriptor = open("code.o", O_RDWR | O_CREAT, 0666)};
        assert(!jitlamp_aot_create(&options, &aot, NULL));
        assert(!jitlamp_aot_add(aot, &function, &linkage, NULL) && !jitlamp_aot_finish(aot, NULL));
        """), "./host && readelf -r code.o", r"R_X86_64_PLT32 .* allocate - 4"),
    "deriving-1": (in_main(DERIVED_CODE, RUN_DERIVED),
                   "gdb -nx -batch ./host -ex run -ex 'break *0x1000000a' -ex continue -ex bt",
                   r"#0 .* outer .*\n#1 .* main "),
    "deriving-2": (in_main(DERIVED_CODE, """
        jitlamp_type type = {.kind = JITLAMP_TYPE_SIGNED, .name = "long", .byte_size = 8};
        jitlamp_variable variables[] = {{"a", .type = 1}, {"b", .type = 1}, {"total", .type = 1}};
        function.types = &type, function.type_count = 1;
        function.variables = variables, function.variable_count = 3;
        assert(!jitlamp_derive_later(&code, &function.deferred, NULL));
        """ + ADD + RUN_DERIVED), f"{GDB} -ex 'info scope *0x10000007'",
                   r"Symbol a .*\n.*Range 0x10000000-0x10000007: .*\$rdi"
                   r"\s+Range 0x10000007-0x1000000f: .*\$rbx\s+, length"),
    "describing-1": (in_main("", """
        function.types = types, function.type_count = 1;
        function.scopes = scopes, function.scope_count = 1;
        function.variables = variables, function.variable_count = 2;
        function.locations = locations, function.location_count = 2;
        """ + ADD + "raise(SIGTRAP);"), f"{GDB} -ex 'info scope *0x1000000a'",
                     r"(?s)Symbol x .*\$rbx"),
    "embedding-1": (in_main("uintptr_t code = range.start; size_t length = 1;",
                            "assert(jitlamp_jit_lookup(code, NULL, NULL));"), "./host", "^$"),
    "embedding-2": (in_main("enum { ret_offset = 12 };", """
        function.frame = JITLAMP_FRAME_RULES, function.rules = rules, function.rule_count = 4;
        """ + ADD), "./host", "^$"),
    "perf-1": (in_main("", ADD), "./host && grep -c outer jit-*.dump", "^[1-9]"),
    "recipes-1": (in_main("bool profiling = true;", ADD),
                  "JITLAMP_TRACE_PRINT=jitlamp ./host && ls jit-*.dump", "code_added outer"),
    "stacks-1": (str, "./host $$; true", r"(?s)^Thread \d+\n.*wait.*__libc_start_main"),
    "symbolizing-1": (str, "./host host $(nm host | sed -n 's/ T main//p')", r"^main .*:\d+"),
    "tracing-1": (vm_from, "JITLAMP_TRACE_PRINT=gc ./host", "< gc:collect = 4096"),
    "unwinding-1": (lambda text: PRELUDE + text + """int main(void) {
        jitlamp_jit_options options = {.size = sizeof options, .flags = JITLAMP_JIT_UNWINDER};
        assert(!jitlamp_jit_configure(&options, NULL));
        struct sigaction action = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO};
        sigaction(SIGTRAP, &action, NULL);
        raise(SIGTRAP); }""", "./host", r"(?s)^#0 .*host\+0x"),
    "writing-heaps-1": (str, f"./host && '{JITLAMP}' heap summary app.heapsnapshot", " Pair"),
    "writing-heaps-2": (forking, f"./host && '{JITLAMP}' heap summary app.heapsnapshot", " Pair"),
}


@pytest.mark.parametrize("name, text", blocks("c").items(), ids=blocks("c"))
def test_c(name, text, tmp_path):
    complete, command, pattern = PROGRAMS[name]
    run("cc", "-g", "-Wall", "-Werror", f"-I{ROOT}/include", "-o", tmp_path / "host", "-xc", "-",
        f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-ljitlamp", "-ljitlamp-derive", "-ljitlamp-tools",
        input=complete(text))
    output = run("sh", "-c", command, cwd=tmp_path)
    assert re.search(pattern, output), output


@pytest.mark.parametrize("language, command, env", [
    ("lua", ["luajit", "-e"], {"LUA_CPATH": f"{BUILD}/lib/lua/5.1/?.so"}),
    ("lua", ["lua5.4", "-e"], {"LUA_CPATH": f"{BUILD}/lib/lua/5.4/?.so"}),
    ("python", [sys.executable, "-B", "-c"], {"PYTHONPATH": f"{BUILD}/tests/adapters/python"})])
def test_scripts(language, command, env, tmp_path):
    text, = blocks(language).values()
    run(*command, text, env=env, cwd=tmp_path)
    assert "retained" in run(JITLAMP, "heap", "summary", tmp_path / "app.heapsnapshot").lower()


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    assert dead_links(ROOT, page) == []
    if page.startswith("design/"):
        assert f"({page}.md)" in PAGES["architecture"]
    elif page != "README":
        assert re.search(rf"\((docs/)?{page}.md\)", PAGES["README"])


@pytest.mark.parametrize("page", [page for page in PAGES if re.match("architecture|design/", page)])
def test_source_paths_exist(page):
    """NAME and CPU stand for what the reader is about to add."""
    paths = re.findall(r"`((?:src|include|tests|scripts|fuzz|bench|docs|debugger|examples)/\S+)`",
                       PAGES[page])
    assert paths
    assert [path for path in paths
            if not re.search("NAME|CPU", path) and not (ROOT / path).exists()] == []
