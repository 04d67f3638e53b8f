"""The libraries take no name that a host might use, and need nothing but libc."""
import re

from support import BUILD, ROOT, run

INTERFACE = {"__jit_debug_descriptor", "__jit_debug_register_code"}
FOR_EXTENSIONS = {"jitlamp_debugger_hook", "jitlamp_debugger_state"}
FOR_SITES = {"jitlamp_trace_trampoline"}
PUBLIC = {"jitlamp_set_allocator", "jitlamp_jit_add", "jitlamp_jit_move", "jitlamp_jit_remove",
          "jitlamp_jit_clear", "jitlamp_jit_lookup", "jitlamp_jit_flush", "jitlamp_jit_configure",
          "jitlamp_jit_get_inlined_call", "jitlamp_aot_create", "jitlamp_aot_add", "jitlamp_aot_finish",
          "jitlamp_jit_backtrace", "jitlamp_jit_print_backtrace", "jitlamp_jit_connect_trace",
          "jitlamp_aot_destroy"} | {f"jitlamp_trace_{name}" for name in """
          start start_from_env stop select set_triggers suspend snap counts lost mark unwind
          add_site remove_site emit exit exit_line load_module unload_module
          set_stack_callback emit_within""".split()}
PUBLIC |= {f"jitlamp_heap_{name}" for name in """
           write fork wait object string field key element slot weak_entry""".split()}
DERIVE = {"jitlamp_derive", "jitlamp_derive_later", "jitlamp_derived_destroy"}
TOOLS = {"jitlamp_symbolizer_open", "jitlamp_symbolize", "jitlamp_symbolizer_close",
         "jitlamp_index_open", "jitlamp_index_lookup", "jitlamp_index_close",
         "jitlamp_snapshot_open", "jitlamp_snapshot_get_totals", "jitlamp_snapshot_get_class",
         "jitlamp_snapshot_get_node", "jitlamp_snapshot_get_edge", "jitlamp_snapshot_close"}


def symbols(library, *options):
    return set(run("nm", "--format=just-symbols", *options, BUILD / library).split())


def test_the_headers_declare_exactly_the_public_functions():
    headers = "".join(path.read_text() for path in (ROOT / "include/jitlamp").glob("*.h"))
    assert set(re.findall(r"(?m)^JITLAMP_API [^(]*?(\w+)\(", headers)) == PUBLIC | DERIVE | TOOLS


def test_every_global_of_the_static_library_has_the_prefix():
    names = symbols("libjitlamp.a", "--extern-only", "--defined-only")
    assert PUBLIC <= names
    assert {name for name in names if not name.startswith("jitlamp_")} == INTERFACE


def test_the_shared_library_exports_exactly_the_versioned_interface():
    assert symbols("libjitlamp.so", "--dynamic", "--defined-only") == {"JITLAMP_0.1"} | {
        f"{name}@@JITLAMP_0.1" for name in PUBLIC | INTERFACE | FOR_EXTENSIONS | FOR_SITES}


def test_the_other_libraries_export_exactly_their_versioned_interfaces():
    for part, names in (("derive", DERIVE), ("tools", TOOLS)):
        version = f"JITLAMP_{part.upper()}_0.1"
        assert symbols(f"libjitlamp-{part}.so", "--dynamic", "--defined-only") == {
            version, *(f"{name}@@{version}" for name in names)}


def test_the_shared_library_needs_only_libc():
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", BUILD / "libjitlamp.so"))
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]


def test_describing_code_has_no_way_to_print_abort_or_open_anything(tmp_path):
    asks = "trace|heap|configure"
    run("cc", "-shared", "-o", tmp_path / "rest.so",
        *(f"-Wl,-u,{name}" for name in PUBLIC if not re.search(asks, name)), BUILD / "libjitlamp.a")
    everything, used = ({name.split("@")[0] for name in symbols(library, "-D", "--undefined-only")}
                        for library in ("libjitlamp.so", tmp_path / "rest.so"))
    assert not everything & {"exit", "__assert_fail", "sigaction", "signal", "pthread_create"}
    assert "malloc" in used
    assert not used & {"abort", "exit", "__assert_fail", "printf", "fprintf", "puts", "write",
                       "writev", "dlopen", "open", "fopen", "getenv", "sigaction", "signal",
                       "pthread_create", "qsort"}
