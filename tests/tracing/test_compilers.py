"""The macros, under each compiler, language, linker and build."""
import json
import re

import pytest

from support import BUILD, JITLAMP, ROOT, run
from tracing.drive import FORMS, HERE, bare, check, compile_to, lines, printed, record, trace

FLAG = "-DJITLAMP_TRACE_FLAG_BUILD"
BOTH = ["gcc", "clang-19"]


@pytest.mark.parametrize("compiler", [
    *(f"{each} {flags}" for each in BOTH for flags in (
        "-O0", "-O2 -std=c11 -pedantic -Wshadow -Wconversion", "-Os -static", f"-O2 {FLAG}",
        "-O2 -masm=intel -no-pie", "-O3 -fcf-protection -fstack-protector-all -D_FORTIFY_SOURCE=2",
        "-O1 -fsanitize=address,undefined")),
    "gcc -O2 -flto -ffunction-sections -Wl,--gc-sections", "gcc -O2 -fuse-ld=gold",
    "clang-19 -O2 -flto -fuse-ld=lld -ffunction-sections -Wl,--gc-sections,--icf=all",
    "clang-19 -O2 -fno-integrated-as", "g++ -O0 -xc++ -std=c++11", "g++ -O2 -xc++ -std=c++20",
    "clang++-19 -O2 -xc++ -std=c++11 -pedantic"])
def test_every_form_gives_the_same_trace(tmp_path, compiler):
    compile_to(tmp_path / "forms", compiler, HERE / "forms.c")
    assert run(tmp_path / "forms", cwd=tmp_path) == "sum 5, evaluations 0\n"
    assert [path.name for path in tmp_path.iterdir()] == ["forms"]
    output = record(tmp_path / "t", tmp_path / "forms", options=["--print", "*"])
    assert bare(output) == FORMS and "sum 5, evaluations 3\n" in output
    assert lines(tmp_path / "t") == FORMS
    record(tmp_path / "t", tmp_path / "forms")  # the fast path
    assert lines(tmp_path / "t") == FORMS and check(tmp_path / "t") == {"events": len(FORMS)}


@pytest.mark.parametrize("linking", ["one program", "a library"])
@pytest.mark.parametrize("compiler", ["g++ -O2", "g++ -O0", "clang++-19 -O2 -fuse-ld=lld"])
def test_templates_inline_functions_and_exceptions(tmp_path, compiler, linking):
    other, library = HERE / "other.cpp", BUILD / "libjitlamp.so"
    if linking == "a library":
        other = tmp_path / "libother.so"
        compile_to(other, compiler, "-shared", "-fPIC", HERE / "other.cpp", library=library)
    compile_to(tmp_path / "p", compiler, HERE / "exceptions.cpp", other, f"-Wl,-rpath,{BUILD}",
               library=library)
    record(tmp_path / "t", tmp_path / "p")
    assert lines(tmp_path / "t") == [
        "> cpp:attempt", "  > cpp:thrower", "  < cpp:thrower", "  - cpp:caught thrown",
        "< cpp:attempt", "> cpp:attempt", "  > cpp:other", "    > cpp:twice 4",
        "    < cpp:twice = 2", "    > cpp:thrower", "    < cpp:thrower", "  < cpp:other",
        "  - cpp:caught thrown", "< cpp:attempt", "> cpp:twice 4", "< cpp:twice = 4",
        "> cpp:twice 8", "< cpp:twice = 0.5"]


@pytest.mark.parametrize("compiler", [*BOTH, "g++ -xc++", "clang++-19 -xc++"])
@pytest.mark.parametrize("statement, complaint", [
    ('JITLAMP_EVENT(a, b, "%s", 1)', "format"), ('JITLAMP_SPAN(a, b, "%d %d", 1)', "format"),
    ('JITLAMP_EVENT_AT(a, b, 10, "", "")', "negative"),
    ('JITLAMP_EVENT(a, b, "' + "%d" * 11 + '"' + ", 1" * 11 + ")", "at_most_ten_arguments")])
def test_a_wrong_site_does_not_compile_at_any_warning_level(compiler, statement, complaint):
    source = f"#include <jitlamp/trace.h>\nvoid f(void) {{ {statement}; }}"
    assert complaint in run(compiler.split()[0], "-xc++" if "++" in compiler else "-xc",
                            f"-isystem{HERE}/../../include", "-c", "-o/dev/null", "-", input=source,
                            status=1)


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_a_site_in_a_coroutine(tmp_path, compiler):
    (tmp_path / "c.cpp").write_text("""#include <coroutine>
        #include <jitlamp/trace.h>
        struct task { struct promise_type {
            task get_return_object() { return {}; }
            std::suspend_never initial_suspend() { return {}; }
            std::suspend_never final_suspend() noexcept { return {}; }
            void return_void() {}
            void unhandled_exception() {} }; };
        task work(int n) { JITLAMP_SPAN(co, work, "%d", n); co_return; }
        int main() { jitlamp_trace_start_from_env(); work(4); }""")
    compile_to(tmp_path / "c", compiler, "-O2", "-std=c++20", tmp_path / "c.cpp")
    record(tmp_path / "t", tmp_path / "c")
    assert lines(tmp_path / "t") == ["> co:work 4", "< co:work"]


@pytest.mark.parametrize("compiler", ["gcc", "clang-19", "clang-19 -mapxf -mavx512f"])
def test_the_fast_path_uses_only_what_the_trampoline_has_saved(tmp_path, compiler):
    """No CPU with APX is at hand, so this reads the code."""
    def assembly(*options):
        return compile_to("-", compiler, "-O2", "-S", "-D_GNU_SOURCE", f"-I{ROOT}/src", *options,
                          ROOT / "src/runtime/trace/fast.c", library=None)

    fast = assembly()
    assert not re.findall(r"%(?:r(?:1[6-9]|2\d|3[01])|[xyz]mm\d|st\b|k\d)", fast)
    assert set(re.findall(r"\b(?:call|jmp)q?\s+\*?([a-z_][\w.]*)", fast)) <= set(
        re.findall(r"(?m)^([\w.]+):", fast))
    assert ("%r16" in assembly("-U__EGPR__", "-U__APX_F__")) == ("apx" in compiler)


def sites_of(program):
    return {json.loads(line)["site"] for line in trace("list", "--json", program).splitlines()}


@pytest.mark.parametrize("compiler", ["gcc -O0", "gcc -O2", "clang-19 -O0", "clang-19 -O2"])
def test_sites_compile_out_with_their_exits(tmp_path, compiler):
    program = tmp_path / "forms"
    compile_to(program, compiler, HERE / "forms.c", "-DJITLAMP_TRACE_OMIT_vm",
               "-DJITLAMP_TRACE_MAX_LEVEL=8")
    assert sites_of(program) == {"linux:errno", "gc:wrapped"}
    assert record(tmp_path / "t", program) == "sum 5, evaluations 0\n"
    assert lines(tmp_path / "t") == ["- linux:errno  First|", "> gc:wrapped", "< gc:wrapped"]
    compile_to(tmp_path / "o", compiler, "-c", HERE / "forms.c", "-DJITLAMP_TRACE_OMIT",
               library=None)
    assert re.findall(r"jitlamp\w+", run("nm", "-u", tmp_path / "o")) == [
        "jitlamp_trace_start_from_env"]


@pytest.fixture(scope="module", params=BOTH)
def forms(request, tmp_path_factory):
    program = tmp_path_factory.mktemp("forms") / "forms"
    compile_to(program, request.param, "-O2", "-gdwarf-4", HERE / "forms.c")
    return program


def test_a_static_link_takes_no_other_part(forms):
    names = run("nm", forms)
    assert "jitlamp_trace_select" in names and not re.search("_jit_|_aot_|_heap_", names)


def test_valgrind_sees_the_patches_and_finds_no_fault(forms, tmp_path):
    record(tmp_path / "t", "valgrind", "-q", "--error-exitcode=9", forms)
    assert lines(tmp_path / "t") == FORMS


def gdb(program, *commands, env=None):
    return run("gdb", "-nx", "-batch", *(part for each in commands for part in ("-ex", each)),
               program, env=env)


def test_gdb_sees_probes_and_the_arguments_of_a_site_that_is_on(forms, tmp_path):
    assert gdb(forms, "break -probe-stap vm:ways", "run", *["continue"] * 3).count(
        "\nBreakpoint 1") == 3
    output = gdb(forms, "break -probe-stap vm:ten_hit", "run", "print $_probe_argc",
                 "print $_probe_arg2", env={"JITLAMP_TRACE_COUNT": "*"})
    assert "$1 = 10\n$2 = -5\n" in output


def test_perf_sees_the_probes(forms, tmp_path):
    run("perf", "--buildid-dir", tmp_path, "buildid-cache", "--add", forms)
    assert "sdt_gc:inside" in run("perf", "--buildid-dir", tmp_path, "probe", "--cache", "--list")


def test_a_site_under_a_breakpoint_is_left_alone_and_the_trace_says_so(forms, tmp_path):
    output = gdb(forms, "break -probe-stap vm:landed", "run", "continue",
                 env={"JITLAMP_TRACE": "*", "JITLAMP_TRACE_FILE": str(tmp_path / "t")})
    assert "Breakpoint 1, " in output and "exited normally" in output
    assert "kept the site vm:landed off" in printed(tmp_path / "t")[1]


def test_the_stack_unwinds_from_every_instruction_of_a_hit(forms, tmp_path):
    (tmp_path / "steps").write_text(
        "set $back = $r11\nwhile $pc != $back\n echo STEP\\n\n bt\n nexti\nend\n")
    output = gdb(forms, "break *jitlamp__trampoline", "ignore 1 4", "run", "delete",
                 f"source {tmp_path}/steps", env={"JITLAMP_TRACE_COUNT": "*",
                                                  "JITLAMP_TRACE_TRIGGERS": "resume@*"})
    steps = output.split("STEP\n")[1:]
    assert len(steps) > 50 and all(re.search(r"(?m)^#\d.* main \(", step) for step in steps)
    assert "??" not in output
    run(JITLAMP, "check-unwind", forms)


@pytest.mark.parametrize("macro", ["JITLAMP_TRACE_OMIT", "JITLAMP_TRACE_FLAG_BUILD"])
def test_a_switch_that_is_zero_is_off_and_an_empty_one_is_on(macro):
    def assembly(*options):
        return compile_to("-", "gcc", "-S", "-Wundef", HERE / "plugin.c", *options, library=None)

    assert assembly(f"-D{macro}=0") == assembly() != assembly(f"-D{macro}")
    assert assembly(f"-D{macro}=") == assembly(f"-D{macro}")


def test_gcc_refuses_a_site_in_the_large_model_but_not_the_header():
    gcc = ["gcc", "-mcmodel=large", f"-I{ROOT}/include", "-S", "-o", "-", "-xc"]
    assert "sites need -mcmodel=medium" in run(*gcc, HERE / "plugin.c", status=1)
    run(*gcc, "-", input="#include <jitlamp/trace.h>\n")
