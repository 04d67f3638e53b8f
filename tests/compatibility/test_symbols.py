"""The libraries take no name that a host might use, and need nothing but libc."""
import re

import pytest

from support import BUILD, ROOT, run

INTERFACE = {"__jit_debug_descriptor", "__jit_debug_register_code"}
FOR_EXTENSIONS = {"jitlamp_debugger_hook", "jitlamp_debugger_state"}
FOR_SITES = {"jitlamp__trampoline"}
HEADERS = "".join(path.read_text() for path in (ROOT / "include/jitlamp").glob("*.h"))
DECLARED = set(re.findall(r"(?m)^JITLAMP_API [^(]*?(\w+)\(", HEADERS))
DERIVE = {name for name in DECLARED if name.startswith("jitlamp_derive")}
TOOLS = {name for name in DECLARED
         if re.match("jitlamp_(symbolize|index|snapshot|process|guard)", name)}
PUBLIC = DECLARED - DERIVE - TOOLS


def symbols(library, *options):
    return set(run("nm", "--format=just-symbols", *options, BUILD / library).split())


def test_the_two_forms_of_the_version_agree():
    major, minor, patch = map(int, re.search(r'VERSION "(\d+)\.(\d+)\.(\d+)"', HEADERS).groups())
    assert f"JITLAMP_VERSION_NUMBER {10_000 * major + 100 * minor + patch}\n" in HEADERS


def test_every_global_of_the_static_library_has_the_prefix():
    names = symbols("libjitlamp.a", "--extern-only", "--defined-only")
    assert PUBLIC <= names
    assert {name for name in names if not name.startswith("jitlamp_")} == INTERFACE


@pytest.mark.parametrize("library, names", [
    ("libjitlamp.so", PUBLIC | INTERFACE | FOR_EXTENSIONS | FOR_SITES),
    ("libjitlamp-derive.so", DERIVE), ("libjitlamp-tools.so", TOOLS)])
def test_a_library_exports_what_its_headers_declare_each_with_a_version(library, names):
    exported = symbols(library, "--dynamic", "--defined-only")
    pairs = [name.split("@@") for name in exported if not name.startswith("JITLAMP_")]
    assert {name for name, _ in pairs} == names
    assert all(re.fullmatch(r"JITLAMP_([A-Z]+_)?\d+\.\d+", version) for _, version in pairs)


def test_the_shared_library_needs_only_libc():
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", BUILD / "libjitlamp.so"))
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]


def test_describing_code_has_no_way_to_print_abort_or_open_anything(tmp_path):
    asks = "trace|heap|configure|site"
    run("cc", "-shared", "-o", tmp_path / "rest.so",
        *(f"-Wl,-u,{name}" for name in PUBLIC if not re.search(asks, name)), BUILD / "libjitlamp.a")
    everything, used = ({name.split("@")[0] for name in symbols(library, "-D", "--undefined-only")}
                        for library in ("libjitlamp.so", tmp_path / "rest.so"))
    assert not everything & {"exit", "__assert_fail", "sigaction", "signal", "pthread_create"}
    assert "malloc" in used
    assert not used & {"abort", "exit", "__assert_fail", "printf", "fprintf", "puts", "write",
                       "writev", "dlopen", "open", "fopen", "getenv", "sigaction", "signal",
                       "pthread_create", "qsort"}
