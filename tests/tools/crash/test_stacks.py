"""The signal and the stacks, with gdb as the judge."""
import re
import shutil
import sys
from pathlib import Path

import pytest

from support import BUILD, ROOT, run
from tools.crash.cores import differences, frames_by_gdb, gdb_core, kernel_core
from tools.crash.reports import CHAIN_HOST, HOST, PLAIN_HOST, names, report, text

THROUGH_OUTER = ["peek", "fault", "helper", "outer", "main"]


def judged(program, core):
    found = report(program, core, "--frames=0")
    assert not differences(found, frames_by_gdb(program, core))
    return found


def line_of(marker):
    lines = Path(__file__).with_name("host.c").read_text().splitlines()
    return 1 + next(at for at, line in enumerate(lines) if f"/* {marker} */" in line)


@pytest.mark.parametrize("dump", [kernel_core, gdb_core])
def test_inlined_calls_in_native_and_generated_code(dump, tmp_path):
    core = dump([HOST, "inlined", "0x18"], tmp_path)
    found = judged(HOST, core)
    assert (found["signal"]["name"], found["signal"]["address"]) == ("SIGSEGV", "0x18")
    thread, = found["threads"]
    assert names(thread) == THROUGH_OUTER and thread["got_signal"]
    assert [(frame["inlined"], frame["generated"]) for frame in thread["frames"][:5]] == [
        (True, False), (False, False), (True, True), (False, True), (False, False)]
    output = text(HOST, core, "--source")
    assert "SIGSEGV at address 0x18: nothing is mapped there" in output
    assert re.search(rf"#0 .* peek .*host.c:{line_of('FAULT')} \(inlined\)\n +\| return", output)
    assert re.search(r"helper +gen.src:31 \(generated, inlined\)\n.* outer +gen.src:12 ", output)


@pytest.mark.parametrize("dump, host", [(gdb_core, CHAIN_HOST), (kernel_core, PLAIN_HOST)] + [
    (kernel_core, f"{CHAIN_HOST}_{linked}") for linked in ("shared", "stripped", "all_static")])
def test_every_thread_however_the_host_is_linked(dump, host, tmp_path):
    does = "add:0:40 free:3:9 put:5:77 thread:1,2,park thread:39,park call:5,20,crash"
    core = dump([host, does], tmp_path)
    found = report(host, core) if "static" in str(host) else judged(host, core)
    stacks = [[frame["function"] for frame in thread["frames"] if frame["generated"]]
              for thread in found["threads"]]
    assert stacks[0] == ["f20", "f77"] and sorted(stacks[1:]) == [["f2", "f1"], ["f39"]]


@pytest.mark.parametrize("scenario, expected", [
    ("realigned", ["peek", "fault", "by_rbx", "realigned", "helper", "outer", "main"]),
    ("null", [None, "helper", "outer", "main"]),
    ("ruled", ["peek", "fault", "outer.cold", "main"]),
    ("vdso", ["in_vdso", "helper", "outer", "main"])])
def test_unusual_frames(scenario, expected, tmp_path):
    thread, = judged(HOST, kernel_core([HOST, scenario], tmp_path))["threads"]
    assert names(thread)[-len(expected):] == expected


def test_the_fault_behind_a_handler_on_another_stack(tmp_path):
    core = kernel_core([HOST, "handler", "0x28"], tmp_path)
    found = judged(HOST, core)
    assert found["signal"]["name"] == "SIGABRT" and found["signal"]["address"] is None
    assert found["threads"][0]["handling"]["address"] == "0x28"
    assert re.search(r"(?s)SIGABRT, sent by the process itself.*handling SIGSEGV at address 0x28"
                     r".* handle .*<signal handler called>.* outer ", text(HOST, core))


def test_a_division_by_zero(tmp_path):
    found = report(HOST, kernel_core([HOST, "divide", "0"], tmp_path))
    assert found["signal"]["name"] == "SIGFPE" and "division" in found["signal"]["cause"]
    assert found["signal"]["address"] == found["threads"][0]["frames"][0]["address"]


@pytest.mark.parametrize("dump", [kernel_core, gdb_core])
def test_derived_frames_are_those_that_the_true_rules_give(dump, tmp_path):
    def places(scenario):
        frames = report(HOST, dump([HOST, scenario], tmp_path / scenario))["threads"][0]["frames"]
        return [(frame["function"], frame["module_address"]) for frame in frames], frames

    (ruled, _), (bare, frames) = places("ruled"), places("bare")
    assert bare == ruled and frames[2]["unwound_by"] == "derived"
    assert frames[3]["line"] == line_of("CALL")


def test_native_assembly_without_a_table_is_derived_from_the_file(tmp_path):
    thread, = report(HOST, kernel_core([HOST, "assembly"], tmp_path))["threads"]
    assert names(thread) == ["peek", "fault", "without_table", "main"]
    assert thread["frames"][2]["unwound_by"] == "derived"


def test_a_frame_pointer_is_marked_as_a_guess(tmp_path):
    core = kernel_core([HOST, "unregistered"], tmp_path)
    found = report(HOST, core, status=1)
    assert names(found["threads"][0]) == ["peek", "fault", None, "main"]
    assert "write a jitdump or a perf map" in found["missing"][0]
    assert re.search(r"#2 .*\?\?\n.* a guess.*\n  #3 .* main ", text(HOST, core, status=1))


@pytest.mark.parametrize("scenario, last, reason", [
    ("lost", "outer", "cannot be followed"), ("unregistered_bare", None, "no file or JIT")])
def test_a_frame_that_cannot_be_known_ends_the_stack(scenario, last, reason, tmp_path):
    thread, = report(HOST, kernel_core([HOST, scenario], tmp_path), status=1)["threads"]
    assert names(thread) == ["peek", "fault", last] and reason in thread["stopped"]


def test_the_middle_of_an_overflowed_stack_is_left_out(tmp_path):
    core = kernel_core(["sh", "-c", 'ulimit -s 1024; exec "$0" deep 9999999', HOST], tmp_path)
    thread, = report(HOST, core, "--frames=8")["threads"]
    count = thread["frame_count"]
    assert count > 50_000 and "main" in names(thread)
    assert [frame["number"] for frame in thread["frames"]] == [*range(8), *range(count - 8, count)]
    assert f"... {count - 128} more frames" in text(HOST, core)


def compiled(directory, source, *flags):
    (directory / "a.c").write_text(source)
    run("gcc", "-g", *flags, "a.c", cwd=directory)
    return directory / "a.out"


@pytest.mark.parametrize("start", ["down(0)", "pthread_t t; pthread_create(&t, 0, later, 0);"
                                   "for (;;) may_start = 1"], ids=["main", "thread"])
def test_a_frame_pointer_leads_back_into_a_stack_that_overflowed(start, tmp_path):
    program = compiled(tmp_path, f"""
        #include <pthread.h>
        void *down(void *);
        __asm__(".text; down: push %rbp; mov %rsp, %rbp; and $-4096, %rsp; sub $2048, %rsp;"
                "call down");
        volatile int may_start;
        void *later(void *none) {{ while (!may_start); return down(none); }}
        int main(void) {{ {start}; }}""", "-s")
    core = kernel_core(["sh", "-c", 'ulimit -s 256; exec "$0"', program], tmp_path)
    thread = report(program, core)["threads"][0]
    assert thread["frame_count"] > 40 and thread["frames"][0]["unwound_by"] == "frame pointer"


@pytest.mark.parametrize("code, is_whole", [
    ("push %rax; call *%rdi; pop %rcx; ret", True),
    ("push %rax; call *getpid@GOTPCREL(%rip); call fault; call getpid@PLT; pop %rcx; ret", True),
    ("call 1f; call 1f; ret; 1: movl $0, 0; ret", True),
    # Each of these leaves a stale return address where the next function's code would find one.
    ("push (%rsp); call abort@PLT; 1: ret", False),
    ("push (%rsp); call *%rdi; 1: push %rax; call getpid@PLT; pop %rcx; ret", False),
    ("push %rax; push 8(%rsp); push %rax; call abort@PLT; 1: pop %rcx; ret", False)])
def test_code_in_a_file_with_no_table_and_no_symbol(code, is_whole, tmp_path):
    program = compiled(tmp_path, f"""
        void bare(void (*)(void));
        void fault(void) {{ *(volatile int *)8 = 1; }}
        __asm__(".text; bare: {code}");
        int main(void) {{ bare(fault); }}""", "-Wl,-z,now")
    run("strip", "-N", "bare", program)
    thread, = report(program, kernel_core([program], tmp_path), status=int(not is_whole))["threads"]
    if is_whole:
        assert names(thread) in (["fault", None, "main"], [None, None, "main"])
    else:
        assert names(thread)[-1] is None and "no frame rules" in thread["stopped"]


@pytest.mark.parametrize("dump", [kernel_core, gdb_core])
def test_a_file_that_is_also_mapped_to_be_read(dump, tmp_path):
    """Its first page just under it, all of it elsewhere, and its second page past other code."""
    program = compiled(tmp_path, """
        #include <fcntl.h>
        #include <string.h>
        #include <sys/mman.h>
        long __jit_debug_descriptor[3] = {1, 0, 0};
        void fault(void) { *(volatile int *)8 = 1; }
        int main(int count, char **words) {
            int file = open(words[0], O_RDONLY), flags = MAP_PRIVATE | MAP_FIXED;
            mmap((void *)0x3ff000, 4096, PROT_READ, flags, file, 0);
            mmap((void *)0x70000000, 8192, PROT_READ, flags, file, 0);
            mmap((void *)0x71000000, 65536, PROT_READ, flags, file, 0);
            mmap((void *)0x60001000, 4096, PROT_READ, flags, file, 4096);
            void *code = mmap((void *)0x60000000, 4096, 7, flags | MAP_ANONYMOUS, -1, 0);
            memcpy(code, "\\x55\\x48\\x89\\xe5\\xff\\xd7", 6); /* a frame, and call *%rdi */
            ((void (*)(void *))code)(fault);
        }""", "-no-pie")
    thread, = report(program, dump([program], tmp_path), status=1)["threads"]
    assert names(thread) == ["fault", None, "main"] and thread["frames"][1]["module"] is None


@pytest.mark.parametrize("flags", ["-fno-asynchronous-unwind-tables -gz", "-no-pie -fuse-ld=lld",
                                   "-Wl,--build-id=none -fuse-ld=lld"])
def test_other_builds(flags, tmp_path):
    (tmp_path / "a.c").write_text(
        "__attribute__((noinline)) int f(int *p) {\n return *p; }\n"
        "int main(int count, char **v) {\n return f((int *)(long)count) + 1; }\n")
    run("clang-19", "-O1", "-g", *flags.split(), "a.c", cwd=tmp_path)
    program = tmp_path / "a.out"
    frames = report(program, kernel_core([program], tmp_path))["threads"][0]["frames"]
    assert [(frame["function"], frame["line"], frame["unwound_by"]) for frame in frames[:2]] == [
        ("f", 2, "table"), ("main", 4, "table")]


def test_a_stripped_program_with_its_debug_file_elsewhere(tmp_path):
    (tmp_path / "debug").mkdir()
    run("objcopy", "--only-keep-debug", HOST, "debug/host.debug", cwd=tmp_path)
    run("objcopy", "-S", "--add-gnu-debuglink=debug/host.debug", HOST, "host", cwd=tmp_path)
    core = kernel_core([tmp_path / "host", "inlined"], tmp_path)
    found = report(tmp_path / "host", core, "--debug-file-directory", tmp_path / "debug")
    assert names(found["threads"][0]) == THROUGH_OUTER
    assert "is a debug file" in report(tmp_path / "debug/host.debug", core, status=1)["missing"][0]


@pytest.mark.parametrize("dump, options", [
    (kernel_core, "--jit-kind=orc-lazy"), (gdb_core, "--jit-kind=orc"),
    (kernel_core, "--jit-kind=mcjit")])
def test_unmodified_lli(dump, options, tmp_path):
    (tmp_path / "a.c").write_text(
        "static inline __attribute__((always_inline)) int peek(int *p) {\n return *p; }\n"
        "int inner(int *p) {\n return peek(p) + 1; }\n"
        "int main(void) {\n return inner((int *)32) + 1; }\n")
    run("clang-19", "-g", "-emit-llvm", "-c", "a.c", cwd=tmp_path)
    lli = Path(shutil.which("lli-19"))
    found = report(lli, dump([lli, options, "a.bc"], tmp_path))
    thread = found["threads"][0]
    assert (thread["handling"] or found["signal"])["address"] == "0x20"
    assert [(frame["function"], frame["line"], frame["unwound_by"]) for frame in thread["frames"]
            if frame["generated"]] == [("peek", 2, "table"), ("inner", 4, "table"),
                                       ("main", 6, "table")]
    if "lazy" in options:
        by_gdb = frames_by_gdb(lli, next(tmp_path.glob("core*")))[thread["id"]]
        assert [int(frame["address"], 16) for frame in thread["frames"]] == [
            frame.address for frame in by_gdb]


def test_a_program_that_the_loader_was_given(tmp_path):
    loader = re.search(r"interpreter: (.*)]", run("readelf", "-l", HOST))[1]
    found = report(HOST, kernel_core([loader, HOST, "inlined"], tmp_path))
    assert names(found["threads"][0]) == THROUGH_OUTER


def test_names_stay_text(tmp_path):
    core = kernel_core([HOST, "named", b'a\x1b[2J\n"\xff%s'], tmp_path)
    escaped = r'a\x1b[2J\x0a"\xff%s'
    found = report(HOST, core)
    assert escaped in names(found["threads"][0])
    output = text(HOST, core)
    assert escaped in output and output.replace("\n", "").isprintable()


@pytest.mark.parametrize("way", ["kernel", "gdb"])
def test_the_demos_step(way, tmp_path):
    step = ("import sys, pathlib, resource, demo_crash\n"
            + ("resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n" if way == "gdb" else "")
            + "demo_crash.show_crash(*map(pathlib.Path, sys.argv[1:]))")
    output = run(sys.executable, "-B", "-c", step, BUILD, tmp_path,
                 ROOT / "examples/toy/crash.toy", cwd=ROOT / "examples")
    assert ("gcore" in output) == (way == "gdb")
    assert re.search(r"(?s)SIGSEGV at address 0x10.* read_field +\S*crash.toy:35 .*\| return peek"
                     r".* price_of .*Open spans:\n[^\n]*> runtime:run main"
                     r".*Last events:.*runtime:print 6765", output), output


def test_a_coroutine_ends_at_the_function_that_it_returns_to(tmp_path):
    thread, = report(HOST, kernel_core([HOST, "coroutine"], tmp_path))["threads"]
    assert names(thread)[3:5] == ["outer", "run_coroutine"] and thread["frame_count"] == 6
    assert thread["stopped"] is None


def test_pcre2s_code_is_derived_though_the_host_never_got_to_it(tmp_path):
    """Its callout prints, which is made to trap."""
    (tmp_path / "trap.c").write_text("void printf(void) { __builtin_trap(); }\n"
                                     "void __printf_chk(void) { __builtin_trap(); }\n")
    run("gcc", "-shared", "-fno-builtin", "trap.c", "-o", "trap.so", cwd=tmp_path)
    program = BUILD / "examples/pcre2-match"
    core = kernel_core([program, "(a|b)+(?C)c", "abc"], tmp_path, {"LD_PRELOAD": "./trap.so"})
    found = report(program, core)
    thread, = found["threads"]
    assert found["signal"]["name"] == "SIGILL" and names(thread)[-1] == "main"
    assert [(frame["function"], frame["unwound_by"]) for frame in thread["frames"]
            if frame["generated"]] == [("regex /(a|b)+(?C)c/", "derived")]


@pytest.mark.parametrize("offset", [3, 5])
def test_a_thread_that_has_only_just_started_has_no_caller(offset, tmp_path):
    """It is stopped at the second and the third instruction after the system call."""
    program = compiled(tmp_path, """
        #include <pthread.h>
        void *work(void *none) { return none; }
        int main(void) { pthread_t t; pthread_create(&t, 0, work, 0); pthread_join(t, 0); }""")
    commands = ["catch syscall clone3 clone", "run", "delete",
                f"break *$pc + {offset} if $rax == 0", "continue", "gcore core"]
    run("gdb", "-nx", "-batch", *(word for each in commands for word in ("-ex", each)), program,
        cwd=tmp_path)
    new, parent = sorted(report(program, tmp_path / "core")["threads"],
                         key=lambda thread: thread["frame_count"])
    assert new["frame_count"] == 1 and not new["stopped"] and "main" in names(parent)
