"""What the engine says of small functions whose truth is plain to see."""
import ctypes

import pytest

from derive.engine import (ALIAS, CFA, CONSTANT, ESCAPES_LISTED, GUESS_JUMPS, KILL, LEAVES, MEMORY,
                           REGISTER, SAVED, Function, Refused)

IN_RDI = [(0, 0, REGISTER, "rdi")]


@pytest.fixture
def derive(tmp_path):
    return lambda text, **given: Function(tmp_path, text).derive(**given)


@pytest.mark.parametrize("text, frame", [
    ("here: ret", "rsp+8"),
    ("push rbx; sub rsp, 24; xor ebx, ebx; here: ud2", "rsp+40 rbx@-16"),
    ("push rbx; xor ebx, ebx; pop rbx; here: ret", "rsp+8"),
    ("push rbp; mov rbp, rsp; sub rsp, rdi; here: leave; ret", "rbp+16 rbp@-16"),
    ("push rbp; mov rbp, rsp; and rsp, -32; leave; here: ret", "rsp+8"),
    ("mov rax, rbx; xor ebx, ebx; here: ud2", "rsp+8 rbx=rax"),
    ("xchg rbx, r12; here: ud2", "rsp+8 r12=rbx rbx=r12"),
    ("mov ebx, ebx; here: ud2", "rsp+8 rbx?"),
    ("pop rsi; push rax; here: ud2", "rsp+8 ra=rsi"),
    ("mov [rsp-8], rbx; xor ebx, ebx; call rax; here: ud2", "rsp+8 rbx?"),
    ("lea r11, [rsp-0x4000]; 1: sub rsp, 0x1000; here: cmp rsp, r11; jne 1b; ud2", "r11+16392"),
    ("push rax; call 1f; here: pop rax; ret; 1: pop rdx; push rdx; ret", "rsp+16"),
    ("enter 32, 0; here: leave; ret", "rbp+16 rbp@-16"),
    ("mov ebx, 40; sub rsp, rbx; call rax; add rsp, rbx; here: ud2", "rsp+8 rbx?"),
    ("mov rax, -24; mov rcx, rax; add rsp, rcx; here: ud2", "rsp+32"),
    ("mov rax, rsp; and rsp, -16; push rax; call rcx; here: ud2", "[rsp+0]+8"),
    ("mov rax, rsp; and rsp, -16; push rax; call rcx; pop rsp; here: ret", "rsp+8"),
    ("push rbp; mov rbp, rsp; sub rsp, rdi; push rbx; xor ebx, ebx; push rax; here: ud2",
     "rbp+16 rbp@-16 rbx@rsp+8"),
    ("push rbp; mov rbp, rsp; sub rsp, rdi; push rbx; xor ebx, ebx; sub rsp, rsi; push r12; "
     "xor r12d, r12d; here: ud2", "rbp+16 r12@rsp+0 rbp@-16 rbx?"),
    ("test eax, eax; je here+1; here: lock inc dword ptr [rdi]; ret", "rsp+8"),
    # The first call never returns.
    ("test eax, eax; je here; push rax; call rax; nop; here: ret", "rsp+8"),
    ("jmp 2f; 1: push rax; call rax; here: ret; 2: test eax, eax; je 1b; jmp here", "rsp+8"),
])
def test_frames(derive, text, frame):
    assert derive(text).frame("here") == frame


@pytest.mark.parametrize("text, reason", [
    ("before: sub rsp, rdi; here: ret", "unknown amount"),
    ("before: test eax, eax; je here; push rax; here: ret", "unknown amount"),
    ("before: push rax; push rax; call rax; here: pop rax; ret", "unbalanced"),
    ("before: mov rdi, rsp; and rsp, -16; scasb; here: ud2", "unknown amount"),
    ("before: mov eax, 8; test edi, edi; je 1f; mov eax, 24; 1: sub rsp, rax; here: ud2",
     "unknown amount"),
    ("before: mov eax, 8; mov al, 24; sub rsp, rax; here: ud2", "unknown amount"),
    ("before: mov eax, -8; add rsp, rax; here: ud2", "unknown amount"),
    ("before: enter 32, 1; here: ud2", "unknown amount"),
    ("before: mov rax, rsp; and rsp, -16; push rax; inc byte ptr [rsp+7]; call rcx; here: ud2",
     "unknown amount"),
    # The callee may move the pointer in the slot, as it does a va_list's.
    ("before: mov rax, rsp; and rsp, -16; lea rcx, [rax+8]; push rcx; call rdx; here: ud2",
     "unknown amount"),
    ("before: lea rax, [rip+1f]; push rax; jmp rcx; 2: here: ret; 1: ret", "no known path"),
    ("before: nop; here: .byte 6; ret", "do not decode"),
    ("before: nop; here: .byte 0x48, 0x81", "do not decode"),
    ("before: jmp .+1000; here: ret", "no known path"),
    ("before: push rax; jmp rax; here: pop rax; ret", "no known path"),
    ("before: mov [rsp], rax; here: ret", "return address is lost"),
])
def test_what_cannot_be_known_is_declined_and_the_rest_stands(derive, text, reason):
    function = derive(text)
    assert function.frame("here") is None and reason in function.reasons("here")
    assert function.frame("before") == "rsp+8" and not function.reasons("before")


def test_jump_targets_are_given_or_guessed(derive):
    text = "push rax; jump: jmp rax; here: pop rax; tail: jmp rcx"
    guessed = derive(text, flags=GUESS_JUMPS, bindings=IN_RDI)
    assert guessed.frame("here") == "rsp+16" and "only an indirect" in guessed.reasons("here")
    assert guessed.location(0) is None and "no list of targets" in guessed.reasons(0)
    given = derive(text, jumps=[("jump", "here"), ("tail", LEAVES)], bindings=IN_RDI)
    assert (given.frame("here"), given.location("here"), given.notes) == ("rsp+16", "rdi", [])


SWITCH = "push rbx; switch: .byte {}; .long cold - back; back: pop rbx; ret; cold: "


@pytest.mark.parametrize("opcode", [0xa9, 0xe9], ids=["off", "on"])
@pytest.mark.parametrize("cold, given", [
    ("push rdi; here: call rax; pop rdi; jmp back", {}),
    ("push rdi; test eax, eax; je 1f; here: call rax; 1: pop rdi; jmp back",
     {"jumps": [("switch", "cold")]})], ids=["plain", "listed"])
def test_a_tracepoints_switch_is_a_branch(derive, opcode, cold, given):
    function = derive(SWITCH.format(opcode) + cold, bindings=IN_RDI, **given)
    assert (function.frame("here"), function.notes) == ("rsp+24 rbx@-16", [])
    # The copy in the stack is made only while the site is on.
    assert (function.location("here"), function.location("back")) == ("rdi", "rdi")
    only_if_on = derive(SWITCH.format(opcode) + "mov rbx, rsi; " + cold,
                        bindings=[(0, 0, REGISTER, "rsi")], **given)
    assert only_if_on.location("back") is None


def test_a_test_of_eax_is_no_switch(derive):
    function = derive("test eax, 0x100; push rax; .fill 255, 1, 0x90; here: pop rax; ret")
    assert (function.frame("here"), function.notes) == ("rsp+16", [])


@pytest.mark.parametrize("given", [{"jumps": [("here", "end")]}, {"jumps": [("inside", "end")]},
                                   {"calls": [("here",)]}])
def test_a_jump_or_call_that_is_not_where_it_is_listed_is_noted(derive, given):
    function = derive("nop; here: inside = . + 1; test eax, 0x100; end: ret",
                      bindings=IN_RDI, **given)
    assert [note.reason.split("`")[1] for note in function.notes] == list(given)
    assert function.location(0) is None


def test_the_byte_before_a_far_return_point_has_no_frame(derive):
    function = derive("test edi, edi; je other; lea rax, [rip+back]; push rax; jmp rcx; "
                      "other: ud2; before = . - 1; back: ret")
    assert (function.frame("other"), function.frame("before")) == ("rsp+8", None)


CASE_AFTER_CALL = "test edi, edi; ja 1f; jmp rax; 1: push rbx; callee: call rcx; here: inc eax; "
PAD_AFTER_CALL = ("push rbx; test edi, edi; je 1f; call rax; pop rbx; ret; "
                  "1: sub rsp, 16; callee: call rcx; here: mov rdi, rax; ")


@pytest.mark.parametrize("text, frame", [
    (CASE_AFTER_CALL + "jmp .+1000", "rsp+16 rbx@-16"),
    (CASE_AFTER_CALL + "2: jmp 2b", "rsp+16 rbx@-16"),
    (PAD_AFTER_CALL + "call rdx", "rsp+32 rbx@-16"),
    ("push 1; push 2; callee: call rcx; here: mov rdi, rax; call rdx", "rsp+24")])
def test_code_after_a_call_is_declined_if_it_may_have_another_frame(derive, text, frame):
    function = derive(text)
    assert function.frame("here") is None and "may never return" in function.reasons("here")
    assert function.frame("callee") == frame
    assert "may never return" in derive(text, flags=GUESS_JUMPS).reasons("here")
    assert derive(text, calls=[("callee",)]).frame("here") == frame
    assert "no known path" in derive(text, calls=[("callee", 0, 0, True)]).reasons("here")


@pytest.mark.parametrize("text, frame", [
    (CASE_AFTER_CALL + "pop rbx; ret", "rsp+16 rbx@-16"),
    (CASE_AFTER_CALL + "pop rbx; jmp .+1000", "rsp+16 rbx@-16"),
    (PAD_AFTER_CALL + "call rdx; add rsp, 16; pop rbx; ret", "rsp+32 rbx@-16"),
    (PAD_AFTER_CALL + "add rsp, 16; jmp 1b", "rsp+32 rbx@-16"),
    ("sub rsp, 8; call rax; here: mov rdi, rax; call rdx", "rsp+16")])
def test_code_after_a_call_keeps_a_frame_that_is_confirmed_or_the_only_one(derive, text, frame):
    function = derive(text)
    assert (function.frame("here"), function.reasons("here")) == (frame, "")


def test_entries_calls_data_and_conventions(derive):
    assert derive("ret; side: xor ebx, ebx; here: ud2", entries=[0, "side"], entry_rules=[
        ("side", CFA, "rsp", 96), ("side", SAVED, "rbx", -16)]).frame("here") == "rsp+96 rbx@-16"
    assert derive("push rax; callee: call rax; here: ret",
                  calls=[("callee", 0, 8)]).frame("here") == "rsp+8"
    assert derive("jmp end; table: .byte 6; end: ret", data=[("table", "end")]).notes == []
    text = "callee: call rax; here: ret"
    assert derive(text, bindings=IN_RDI, preserved=1 << 5).location("here") == "rdi"
    assert derive(text, bindings=IN_RDI,
                  calls=[(0, 0, 0, False, 0, 1 << 5)]).location("here") == "rdi"
    assert derive(text, calls=[(0, 0, 0, False, 1 << 3)]).frame("here") == "rsp+8 rbx?"


def test_a_cold_part_belongs_to_its_function(tmp_path):
    function = Function(tmp_path, "cold: pop rax; ret; .fill 5; hot: push rax; jmp cold; end:")
    start, labels = ctypes.addressof(function.code), function.labels
    function.derive(ranges=[(start + labels["hot"], 3), (start, 2)])
    assert [function.frame(offset) for offset in (0, 1, 3, 4)] == [
        "rsp+8", "rsp+16", "rsp+16", "rsp+8"]


@pytest.mark.parametrize("text, location", [
    ("mov rbx, rdi; call rax", "rbx"), ("call rax", None), ("inc rdi", None),
    ("mov eax, edi; xor edi, edi", None), ("xchg rdi, r9", "r9"), ("mov dil, 1", None),
    ("movq xmm15, rdi; xor edi, edi", "xmm15"), ("movq xmm15, rdi; call rax", None),
    ("movq xmm1, rdi; xor edi, edi; vzeroall", None), ("mov rax, rdi; pop rdi; syscall", None),
    ("sub rsp, 8; mov [rsp], rdi; call rax; cmp [rsp], eax", "cfa-16"),
    ("mov [rsp-8], rdi; call rax", None),
    ("push rdi; xor edi, edi; mov byte ptr [rsp+7], 1", None),
    *((f"push rdi; xor edi, edi; lock {name} {size} ptr [rsp], {number}", location)
      for name, size, number, location in (
          ("or", "qword", 0, "cfa-16"), ("add", "dword", 0, "cfa-16"), ("sub", "word", 0, "cfa-16"),
          ("xor", "byte", 0, "cfa-16"), ("and", "qword", -1, "cfa-16"), ("and", "qword", 0, None),
          ("or", "qword", 1, None), ("adc", "qword", 0, None))),
    ("add rdi, 0", "rdi"), ("or edi, 0", None),
    ("push rdi; xor edi, edi; movups [rsp-15], xmm0", None),
    ("push rdi; xor edi, edi; mov [rsp-8], rax; mov [rsi], rax", "cfa-16"),
    ("push rdi; xor edi, edi; mov [rsp+rax], rax", None),
    ("push rdi; mov rdi, rsp; call rax", None), ("mov [rsp-200], rdi; xor edi, edi", None),
    ("push rbp; mov rbp, rsp; and rsp, -64; sub rsp, 64; mov [rsp+8], rdi; call rax; "
     "add eax, [rsp+8]", "rsp+8"),
    ("mov rax, rdi; test esi, esi; je here; xor edi, edi", "rax"),
    ("mov rax, rdi; xor edi, edi; test esi, esi; je here; xchg rax, rcx", None),
    ("mov rax, rdi; 1: xor edi, edi; dec esi; jne 1b", "rax"),
    ("jmp here; mov edi, 1", None), ("test eax, eax; je here; .byte 6; xor edi, edi", None),
])
def test_a_value_is_followed_while_it_exists(derive, text, location):
    assert derive(f"{text}; here: ud2", bindings=IN_RDI).location("here") == location


@pytest.mark.parametrize("text, lost, kept", [
    *((f"{prefix}{name}{size}", lost, kept) for size in "bwd" for name, prefix, lost, kept in (
        ("scas", "", "rdi", "rsi rcx"), ("scas", "repne ", "rdi rcx", "rsi rax"),
        ("cmps", "", "rdi rsi", "rcx"), ("cmps", "repe ", "rdi rsi rcx", "rax"),
        ("ins", "", "rdi", "rsi"), ("ins", "rep ", "rdi rcx", "rdx"),
        ("outs", "", "rsi", "rdi"), ("outs", "rep ", "rsi rcx", "rdx"))),
    ("scasq", "rdi", "rax"), ("addr32 cmpsq", "rdi rsi", "rax"), ("xcryptcbc", "rdi rsi", "r8"),
    ("xrstors [rsi]", "xmm3", "rsi"), ("fxrstor [rsi]", "xmm3", "rsi"),
    ("syscall", "rax rcx r11", "rdi r10"), ("int 0x80", "rax r8 r11", "rdi"),
    ("vmcall", "rax rbx", ""), ("vmmcall", "rax", ""), ("tdcall", "rax r10", ""),
    ("enclu", "rax rdi xmm0", ""), ("getsec", "rbx rcx", ""), ("pvalidate", "rax", "rdi")])
def test_implicit_writes_end_a_value(derive, text, lost, kept):
    registers = [*lost.split(), *kept.split()]
    function = derive(f"{text}; here: ud2", sizes=[8] * len(registers),
                      bindings=[(0, at, REGISTER, each) for at, each in enumerate(registers)])
    assert [function.location("here", at) for at in range(len(registers))] == [
        *(None for _ in lost.split()), *kept.split()]


def test_a_copy_made_before_the_assignment_counts(derive):
    assert derive("mov rbx, rax; set: call rcx; here: ud2",
                  bindings=[("set", 0, REGISTER, "rax")]).location("here") == "rbx"


def test_a_narrow_variable_survives_a_narrow_copy(derive):
    assert derive("movzx eax, di; xor edi, edi; here: ud2", bindings=IN_RDI,
                  sizes=[2]).location("here") == "rax"


def test_a_scratch_register_is_given_up_inside_the_call(derive):
    function = derive("call rax; ret", bindings=IN_RDI)
    assert (function.location(0), function.location(1)) == ("rdi", None)


def test_each_kind_of_binding(derive):
    function = derive("mov rbx, rdi; set: xor edi, edi; here: nop; end: ret", bindings=[
        *IN_RDI, (0, 3, MEMORY, "rsp", 8), ("set", 1, ALIAS, 0, 0), ("set", 0, REGISTER, "rsi"),
        ("set", 2, CONSTANT, 0, -7), ("end", 1, KILL)])
    assert [function.location("here", each) for each in range(4)] == ["rsi", "rbx", -7, "cfa+0"]
    assert function.location("end", 1) is None


def test_a_binding_is_before_its_label_unless_it_says_so(derive):
    text = "test eax, eax; je here; nop; here: ret"
    for is_after_label, location in ((False, None), (True, "rsi")):
        assert derive(text, bindings=[*IN_RDI, ("here", 0, REGISTER, "rsi", 0, is_after_label)]
                      ).location("here") == location


@pytest.mark.parametrize("text, is_after_label, reason", [
    ("set = . + 1; mov rax, rsi", False, "inside an instruction"),
    ("set = . + 2; mov rax, rsi", True, "inside an instruction"),
    ("jmp set; ud2; set: nop", False, "nothing falls into"),
    ("jmp set; nop; nop; set: nop", False, "nothing falls into")])
def test_a_binding_that_cannot_happen_costs_its_variable(derive, text, is_after_label, reason):
    function = derive(f"{text}; here: ret", bindings=[
        *IN_RDI, (0, 1, REGISTER, "rdx"), ("set", 0, KILL, 0, 0, is_after_label)])
    assert [function.location("here", each) for each in range(2)] == [None, "rdx"]
    assert reason in function.reasons("set")


def test_a_binding_in_dead_code_costs_nothing(derive):
    function = derive("jmp here; dead: inc eax; jmp here; here: ret; end:",
                      bindings=[*IN_RDI, ("dead", 1, KILL), ("end", 0, KILL)])
    assert function.location(0) == "rdi" and "declined" not in function.reasons("dead")


def test_listed_escapes_and_arguments_cost_only_their_slots(derive):
    text = "push rdi; push rdi; mov rdi, rsp; callee: call rax; here: ud2"
    for escaped, location in (([(-24, -16)], "cfa-16"), ([(-12, -8)], "cfa-24"),
                              ([(-24, 0)], None)):
        assert derive(text, bindings=IN_RDI, flags=ESCAPES_LISTED, calls=[("callee",)],
                      escaped=escaped).location("here") == location
    assert derive(text, bindings=IN_RDI, flags=ESCAPES_LISTED,
                  calls=[("callee", 16)]).location("here") is None


def test_a_spent_budget_costs_the_variables_and_then_the_frames(derive):
    text = ".rept 50; test eax, eax; je 1f; nop; 1:\n.endr; here: ret"
    given = {"bindings": [(0, each, REGISTER, "rdi") for each in range(500)], "sizes": [8] * 500}
    assert derive(text, **given).location("here", 499) == "rdi"
    for budget, frame in ((20_000, "rsp+8"), (10, None)):
        function = derive(text, budget=budget, **given)
        assert (function.frame("here"), function.locations) == (frame, [])
        assert "budget" in function.reasons("here")


@pytest.mark.parametrize("given, cause", [
    ({"ranges": []}, "no range"), ({"ranges": [(0, 1)]}, "has no bytes"),
    ({"ranges": [(1, 2**27)]}, "limit"), ({"ranges": [(1, 9), (5, 1)]}, "overlap"),
    ({"entries": [2]}, r"entries\[0\] has offset 2, outside"), ({"flags": 8}, "unknown"),
    ({"calls": [(1,), (0,)]}, r"calls\[1\].*out of order"), ({"jumps": [(0, 2)]}, "target"),
    ({"data": [(1, 3)]}, r"data\[0\]"), ({"escaped": [(0, 8), (4, 12)]}, r"escaped\[1\]"),
    ({"bindings": [(0, 4, KILL)]}, "no such variable"), ({"bindings": [(0, 0, 9)]}, "kind"),
    ({"bindings": [(0, 0, ALIAS, 0, -1)]}, "no variable"), ({"size": 8}, "size"),
    ({"bindings": [(0, 0, REGISTER, "ra")]}, "register"), ({"claims": [(0, 0)]}, "kind"),
    ({"bindings": IN_RDI, "sizes": [16]}, "wider"), ({"entry_rules": [(0, CFA, 20)]}, "entry")])
def test_bad_input_is_refused_with_its_cause(derive, given, cause):
    with pytest.raises(Refused, match=cause):
        derive("nop; ret", **given)
