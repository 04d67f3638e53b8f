"""Processes in which the host and its plug-ins each have a copy of the library."""
import sys

import pytest

from support import BUILD, run
from tracing.drive import check, compile_to, events, lines, record

STATIC = [BUILD / "libjitlamp.a", "-Wl,--exclude-libs,ALL"]
SHARED = [BUILD / "libjitlamp.so", f"-Wl,-rpath,{BUILD}"]
PLUGIN = """#include <jitlamp/trace.h>
    void plugin_run(int turn) {
        JITLAMP_SPAN(plugin, run, "%d", turn);
        JITLAMP_EVENT(plugin, step, "%s", "one");
    }"""
LOADING = """#include <jitlamp/trace.h>
    #include <dlfcn.h>
    #include <stdio.h>
    #include <stdlib.h>
    #define MUST(condition) ((condition) ? (void)0 : (puts(#condition), exit(1)))
    static void *plugin;
    static void run_plugin(int turn) {
        MUST(plugin || (plugin = dlopen("./plugin.so", RTLD_NOW)));
        ((void (*)(int))dlsym(plugin, "plugin_run"))(turn);
    }
    void unload(void) {
        MUST(!dlclose(plugin) && !(plugin = dlopen("./plugin.so", RTLD_NOW | RTLD_NOLOAD)));
    }"""


@pytest.fixture(autouse=True)
def in_own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def build(output, source, *flags):
    with open(f"{output}.c", "w") as file:
        file.write(source)
    shared = "-shared -fPIC" if output.endswith(".so") else ""
    compile_to(output, f"gcc -O2 -g {shared}", f"{output}.c", *flags, library=None)


@pytest.mark.parametrize("of_host, of_plugin", [
    (STATIC, SHARED), (STATIC, STATIC), (STATIC, [*STATIC, "-DJITLAMP_TRACE_FLAG_BUILD"]),
    (SHARED, STATIC)], ids=["static-shared", "static-static", "static-flags", "shared-static"])
def test_the_hosts_own_calls_reach_its_plugins(of_host, of_plugin):
    build("plugin.so", PLUGIN, *of_plugin)
    build("host", LOADING + """
        static void show(void *, const jitlamp_site_info *site, uint64_t count) {
            if (count) printf("%s %d\\n", site->name, (int)count);
        }
        int main(void) {
            jitlamp_trace_options options = {.size = sizeof options, .rings_path = "t"};
            run_plugin(0);
            MUST(!jitlamp_trace_start(&options, NULL));
            MUST(!jitlamp_trace_select("host,plugin", JITLAMP_TRACE_RECORD, NULL));
            MUST(!jitlamp_trace_select("plugin:step", JITLAMP_TRACE_COUNT, NULL));
            {
                JITLAMP_SPAN(host, outer, "");
                run_plugin(1);
                unload();
                run_plugin(2);
            }
            MUST(!jitlamp_trace_counts(show, NULL, NULL));
            jitlamp_trace_stop();
            run_plugin(3);
        }""", *of_host)
    assert run("./host") == "step 2\n"
    assert lines("t") == ["> host:outer", *(line for turn in (1, 2) for line in (
        f"  > plugin:run {turn}", "    - plugin:step one", "  < plugin:run")), "< host:outer"]
    assert check("t") == {"events": 8}


@pytest.mark.parametrize("is_library", [False, True], ids=["program", "library"])
def test_a_static_host_needs_no_site_of_its_own(is_library):
    """A library that can be unloaded is no primary copy, so there each copy has its own tracer."""
    host = "./host.so" if is_library else "./host"
    build("plugin.so", PLUGIN, *STATIC)
    build(host, LOADING + "int main(void) { jitlamp_trace_start_from_env(); run_plugin(1); }",
          *STATIC)
    record("t", *([sys.executable, "-c", "import ctypes; ctypes.CDLL('./host.so').main()"]
                  if is_library else [host]))
    assert lines("t") == ["> plugin:run 1", "  - plugin:step one", "< plugin:run"]


def test_a_plugins_generated_code_is_named_and_nothing_outlasts_its_unloading():
    build("plugin.so", """#include <jitlamp/jit.h>
        #include <jitlamp/trace.h>
        #include <execinfo.h>
        static size_t take(uintptr_t *to, size_t most) { return backtrace((void **)to, most); }
        void plugin_run(int) {
            static jitlamp_range range = {0x10000, 64};
            jitlamp_function code = {.size = sizeof code, .name = "compiled", .ranges = &range,
                                     .range_count = 1};
            jitlamp_trace_set_stack_callback(take);
            jitlamp_jit_connect_trace(NULL);
            jitlamp_jit_add(&code, NULL);
        }""", *STATIC)
    build("host", LOADING + """
        static void mention(void) { JITLAMP_EVENT(host, mention, "%pS", (void *)0x10000); }
        int main(void) {
            jitlamp_trace_start_from_env();
            run_plugin(0);
            mention();
            unload();
            MUST(!jitlamp_trace_select("host", JITLAMP_TRACE_RECORD, NULL));
            mention();
        }""", *STATIC)
    record("t", "./host", options=["--stacks", "host"])
    assert lines("t") == ["- jitlamp:code_added compiled at 0x10000, 64 bytes",
                          "- host:mention compiled", "- host:mention 0x10000"]
    assert [len(event["stack"]) > 1 for event in events("t", "-e", "host")] == [True, False]


def test_tracing_stops_when_the_plugin_that_has_its_callback_is_unloaded():
    build("plugin.so", """#include <jitlamp/trace.h>
        #include <stdio.h>
        static void tell(void *, const jitlamp_trace_event *event) { puts(event->text); }
        void plugin_run(int) {
            jitlamp_trace_start(&(jitlamp_trace_options){sizeof(jitlamp_trace_options),
                                                         .callback = tell}, NULL);
            jitlamp_trace_select("*", JITLAMP_TRACE_CALLBACK, NULL);
        }""", *STATIC)
    build("host", LOADING + """
        int main(void) {
            run_plugin(0);
            JITLAMP_EVENT(host, tick, "before");
            unload();
            JITLAMP_EVENT(host, tick, "after");
        }""", *STATIC)
    assert run("./host") == "before\n"
