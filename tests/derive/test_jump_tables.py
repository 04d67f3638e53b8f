"""Jump tables and constants among the code: each is found, and none is taken for code."""
import ctypes as c
import json
import re

import pytest

from derive import switches
from derive.engine import GUESS_JUMPS, REGISTER, Function
from support import BUILD, JITLAMP, ROOT, run
from tools.crash import cores

IN_RSI = [(0, 0, REGISTER, "rsi")]
RELATIVE = "lea rcx, [rip+table]; " + switches.RELATIVE
CASES = "one: pop rax; ret; two: push rax; deeper: pop rax; pop rax; ret"
TABLE = "table: .long one-table, two-table"


@pytest.fixture
def derive(tmp_path):
    return lambda text, **given: Function(tmp_path, text).derive(**given)


@pytest.mark.parametrize("is_inline", [True, False], ids=["after the jump", "after the code"])
@pytest.mark.parametrize("name", switches.FORMS)
def test_each_form_gives_its_cases_frames_and_with_a_bound_variables(derive, name, is_inline):
    form, labels = switches.FORMS[name], {"TABLE": "table", "DEFAULT": "one", "START": "first"}
    table = "table: " + "; ".join(switches.fill(form.entry, CASE=case, **labels)
                                  for case in ("one", "one", "one", "two"))
    function = derive(f"first: push rax; {switches.fill(form.dispatch, **labels)}; " +
                      (f"{table}; {CASES}" if is_inline else f"{CASES}; {table}"), bindings=IN_RSI)
    assert [function.frame(each) for each in ("one", "two", "deeper")] == [
        "rsp+16", "rsp+16", "rsp+24"]
    assert function.location("deeper") == ("rsi" if form.is_bounded else None)
    assert {note.reason for note in function.notes} == (
        set() if form.is_bounded else {"an indirect jump has no list of targets"})


@pytest.mark.parametrize("setup", [
    "lea rbx, [rip+table]; call rax; .fill 40, 1, 0x90; mov rcx, rbx",
    "lea rax, [rip+table]; mov [rsp], rax; push rax; call rax; pop rax; mov rcx, [rsp]",
    "lea rbx, [rip+table-8]; mov eax, 8; add rbx, rax; call rax; mov rcx, rbx"])
def test_a_tables_address_may_be_set_long_before(derive, setup):
    function = derive(f"push rbx; {setup}; and edi, 1; {switches.RELATIVE}; {CASES}; {TABLE}")
    assert function.frame("deeper").startswith("rsp+24") and not function.notes


@pytest.mark.parametrize("setup", [
    "lea rcx, [rip+table]; call rax", "lea rcx, [rip+table]; mov cl, 0",
    "lea rcx, [rip+table]; xor rcx, rax",
    "lea rax, [rip+table]; mov [rsp], rax; mov [rsp+4], edi; call rax; mov rcx, [rsp]"])
def test_an_address_that_was_overwritten_finds_no_table(derive, setup):
    function = derive(f"push rax; {setup}; and edi, 1; {switches.RELATIVE}; {CASES}; {TABLE}")
    assert function.frame("two") is None


@pytest.mark.parametrize("text", [
    f"test edx, edx; je late; cmp edi, 1; ja one; late: {RELATIVE}",
    f"cmp edi, 1; ja one; mov edi, edx; {RELATIVE}", f"cmp edi, 1; inc edx; ja one; {RELATIVE}",
    f"cmp dil, 1; ja one; movzx edi, di; {RELATIVE}",
    "cmp dword ptr [rdx], 1; ja one; mov [rax], eax; mov edi, [rdx]; " + RELATIVE])
def test_a_bound_that_may_not_hold_gives_no_variables(derive, text):
    function = derive(f"push rax; {text}; {CASES}; {TABLE}", bindings=IN_RSI)
    assert function.frame("deeper") == "rsp+24" and function.location("deeper") is None


def test_a_table_whose_end_nothing_confirms_is_a_guess(derive):
    text = f"push rax; {RELATIVE}; {CASES}; {TABLE}; .ascii \"unread\""
    assert derive(text).frame("two") is None
    guessed = derive(text, flags=GUESS_JUMPS)
    assert guessed.frame("two") == "rsp+16" and "only an indirect" in guessed.reasons("two")


def test_a_table_without_a_bound_ends_at_one_that_is_found_later(derive):
    function = derive("""
        push rax; lea rcx, [rip+outer]; jmp [rcx+rdi*8]
        one: push rax; lea rcx, [rip+inner]; jmp [rcx+rsi*8]
        two: sub rsp, 32; lea rcx, [rip+later]; jmp [rcx+rsi*8]
        three: ud2; four: ud2
        outer: .quad one, two; inner: .quad three; later: .quad four""")
    assert (function.frame("three"), function.frame("four"), function.notes) == (
        "rsp+24", "rsp+48", [])


def test_a_compared_table_may_lead_out_of_the_function(derive):
    function = derive(f"push rax; cmp edi, 2; ja one; {RELATIVE}; {CASES}; "
                      "table: .long 0x100000, 0, two-table")
    assert (function.frame("deeper"), function.notes) == ("rsp+24", [])


def test_an_address_that_lies_before_its_table_does_not_make_code_into_data(derive):
    function = derive("push rax; cmp edi, 2; jb one; cmp edi, 3; ja one; lea rcx, [rip+table]; "
                      f"jump: jmp [rcx+rdi*8-16]; table: .quad one, two; {CASES}",
                      flags=GUESS_JUMPS)
    assert (function.frame("jump"), function.frame("deeper")) == ("rsp+16", "rsp+24")


def test_a_table_may_be_in_the_hosts_data_or_in_another_range(tmp_path):
    function = Function(tmp_path, f"push rax; {RELATIVE}; {CASES}; end: .fill 50; {TABLE}; last:")
    start, labels = c.addressof(function.code), function.labels
    assert function.derive(data=[("end", "last")]).frame("deeper") == "rsp+24"
    ranges = [(start, labels["end"]), (start + labels["table"], 8)]
    assert function.derive(ranges=ranges).frame("deeper") == "rsp+24"
    assert function.derive(ranges=ranges[:1]).frame("deeper") is None


# As code, each would push and then fall or jump into `here`.
@pytest.mark.parametrize("flags", [0, GUESS_JUMPS])
@pytest.mark.parametrize("text", [
    "mov eax, [rip+data]; test eax, eax; je here; call rax; data: .fill 4, 1, 0x50",
    "mov eax, [rip+data]; test eax, eax; je here; int3; .balign 16; data: .fill 4, 1, 0x50",
    "mov eax, [rip+data]; test eax, eax; je here; jmp rdx; data: .fill 4, 1, 0x50",
    "test eax, eax; je here; jmp rdx; .long 0x5050; push rax",
    "test eax, eax; je here; jmp [rdx+rax*8]; .quad here, here",
    "test eax, eax; je here; lea rcx, [rip+data]; movzx eax, byte ptr [rcx+rax]; "
    "jmp [rdx+rax*8]; data: .fill 4, 1, 0x50"])
def test_data_is_not_taken_for_code(derive, text, flags):
    function = derive(f"push rax; {text}; here: nop; ud2", flags=flags)
    assert function.frame("here") == "rsp+16"
    assert not [note for note in function.notes if "only an indirect" in note.reason]


@pytest.mark.parametrize("data", [
    ".byte 0x73, here-.-1, 0, 0", ".byte 0x73, here-.-1, 0xff, 0xff"])
def test_data_that_nothing_is_known_to_read_ends_the_code_after_a_call(derive, data):
    """As code, the data may jump to `here`, which a hidden path reaches with another frame."""
    function = derive(f"push rax; lea rcx, [rip+data]; test eax, eax; je known; call rax; "
                      f"data: {data}; known: push rax; jmp rdx; here: ud2")
    assert [function.frame(each) for each in ("data", "known", "here")] == [None, "rsp+16", None]


def test_nothing_is_guessed_between_unknown_data_and_known_code(derive):
    function = derive("push rax; test eax, eax; je known; jmp rdx; guessed: ud2; .long -1; "
                      "doubtful: push rax; ud2; known: ud2", flags=GUESS_JUMPS)
    assert [function.frame(each) for each in ("guessed", "doubtful", "known")] == [
        "rsp+16", None, "rsp+16"]
    assert "no known path" in function.reasons("doubtful")


def test_code_may_read_its_own_instructions(derive):
    function = derive("push rax; mov eax, [rip+read]; read: mov ecx, 1; here: ud2")
    assert (function.frame("here"), function.notes) == ("rsp+16", [])


def test_a_table_after_v8s_last_call_is_read(tmp_path):
    cases = "".join(f"case {at}: sum = (sum * {at + 2}) ^ at; break;" for at in range(10))
    listing = run("node", "--allow-natives-syntax", "--print-opt-code", "-e", f"""
        function work(count) {{
            let sum = 0;
            for (let at = 0; at < count; at++) switch (at & 15) {{ {cases} }}
            return sum & 255;
        }}
        %PrepareFunctionForOptimization(work); work(5); work(11);
        %OptimizeFunctionOnNextCall(work); work(11);""")
    rows = re.findall(r"(?m)^(0x\w+) +\w+ +([0-9a-f]+) +(.*)", listing.split("Instructions (")[1]
                      .split("\n\n")[0])
    targets = [int(digits, 16) for _, digits, text in rows if "jump table entry" in text]
    function = Function(tmp_path, "\n".join(
        f".quad 0x{digits}" if "jump table entry" in text
        else ".byte " + ",".join(map(str, bytes.fromhex(digits))) for _, digits, text in rows))
    function.address = int(rows[0][0], 16)
    function.derive()
    assert len(targets) == 10
    assert {function.frame(each - function.address).split()[0] for each in targets} == {"rbp+16"}
    table = len(function.code) - 1 - 8 * len(targets)
    assert not [note for note in function.notes if note.end > table]


GROWING = {
    "one after another": lambda count: "push rax\n" + "".join(
        f"lea rcx, [rip+t{at}]; {switches.RELATIVE}; t{at}: .long a{at}-t{at}, b{at}-t{at}; "
        f"a{at}: inc eax; b{at}:\n" for at in range(count)),
    "sharing a table": lambda count: "push rax; lea rdx, [rip+table]; jmp [rdx+rdi*8]\n" + "".join(
        f"c{at}: mov edi, [rsi]; jmp [rdx+rdi*8]\n" for at in range(count)) +
    "table: .quad " + "".join(f"c{at}, " for at in range(count)) + "last; last:\n",
    "with no address": lambda count: "push rax\n" + "".join(
        f"cmp edi, 3; ja d{at}; jmp [rbx+rdi*8]; d{at}:\n" for at in range(count))}


def build_host(directory, source, *inputs):
    run("gcc", "-g", "-no-pie", f"-I{ROOT}/include", "-o", directory / "host", *inputs, "-xc", "-",
        f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-ljitlamp-derive", "-ljitlamp", input=source)
    return directory / "host"


@pytest.mark.parametrize("shape", GROWING)
def test_ten_times_the_jumps_cost_about_ten_times_the_instructions(tmp_path, shape):
    def cost(count):
        (tmp_path / "code.s").write_text(
            f".intel_syntax noprefix\n.globl start, end\nstart: {GROWING[shape](count)}"
            'pop rax; ret; end:\n.section .note.GNU-stack,"",@progbits\n')
        host = build_host(tmp_path, """
            #include <jitlamp/derive.h>
            extern const char start[], end[];
            int main(void) {
                jitlamp_range range = {(uintptr_t)start, (size_t)(end - start)};
                jitlamp_machine_code code = {sizeof code, .ranges = &range, .range_count = 1};
                jitlamp_derived *derived;
                return jitlamp_derive(&code, &derived, NULL) || derived->note_count;
            }""", tmp_path / "code.s")
        return int(re.search(r"Collected : (\d+)", run(
            "valgrind", "--tool=callgrind", "--toggle-collect=jitlamp_derive",
            "--callgrind-out-file=/dev/null", host))[1])
    assert cost(1000) < 12 * cost(100)


def test_a_crash_in_a_case_has_its_caller_in_a_core_and_in_gdb(tmp_path):
    """At this address, the table's one entry decodes as instructions that push."""
    code = Function(tmp_path, """
        .fill 0x78; sub rsp, 24; lea r11, [rip+table]; jmp [r11+rdi*8]; nop
        table: .quad case; case: mov eax, [16]; add rsp, 24; ret""").code.raw[:-1]
    host = build_host(tmp_path, f"""
        #include <jitlamp/derive.h>
        #include <jitlamp/jit.h>
        #include <string.h>
        #include <sys/mman.h>
        int main(int argc, char **argv) {{
            static const unsigned char bytes[] = {{{",".join(map(str, code))}}};
            char *page = mmap((void *){Function.address}, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
            memcpy(page, bytes, sizeof bytes);
            jitlamp_range range = {{(uintptr_t)page + 0x78, sizeof bytes - 0x78}};
            jitlamp_machine_code code = {{sizeof code, .ranges = &range, .range_count = 1}};
            jitlamp_function function = {{sizeof function, "switcher", .ranges = &range,
                                          .range_count = 1}};
            if (argc > 1)
                jitlamp_derive_later(&code, &function.deferred, NULL);
            jitlamp_jit_add(&function, NULL);
            ((void (*)(long))range.start)(0);
        }}""")
    report = json.loads(run(JITLAMP, "crash", "--json", host, cores.kernel_core([host], tmp_path)))
    assert [frame["function"] for frame in report["threads"][0]["frames"][:2]] == [
        "switcher", "main"]
    assert re.search(r"#0 .*switcher .*\n#1 .* main ", run(
        JITLAMP, "gdb", "-nx", "-batch", "-ex", "run", "-ex", "bt", "--args", host, "deferred"))
