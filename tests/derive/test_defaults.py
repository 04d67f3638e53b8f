"""Where the code shows that a default does not fit it, the answer is unknown and not wrong."""
import pytest

from derive.engine import ADDRESS, CFA, GUESS_JUMPS, LEAVES, REGISTER, SAVED, Function

IN_RDI = [(0, 0, REGISTER, "rdi")]
SYSTEM_V = 1 << 3 | 1 << 6 | 0xf << 12


@pytest.fixture
def derive(tmp_path):
    return lambda text, **given: Function(tmp_path, text).derive(**given)


@pytest.mark.parametrize("text", [
    "lea rax, [rip+here]; mov [rsi], rax; before: nop; here: ret",
    "movabs rax, offset here; mov [rsi], rax; before: nop; here: ret",
    "mov rbx, rdi; before: call rax; here: endbr64; ud2",
    "before: test eax, eax; je here; push [rsi]; jmp .+1000; here: ret"])
def test_variables_are_forgotten_where_other_code_may_enter(derive, text):
    function = derive(text, bindings=IN_RDI)
    assert (function.location("before"), function.location("here")) == ("rdi", None)
    assert "may enter" in function.reasons("here") and function.frame("here")
    assert derive(text, bindings=IN_RDI, entries=[0]).location("here")


def test_an_address_of_four_bytes_counts_too(tmp_path):
    function = Function(tmp_path, "mov eax, 0x10005; here: ret")
    assert function.derive(bindings=IN_RDI).location("here") == "rdi"
    function.address = 0x10000
    assert function.derive(bindings=IN_RDI).location("here") is None


@pytest.mark.parametrize("text, given", [
    ("endbr64; lea rax, [rip+here]; call rax; here: ud2", {}),
    ("lea rax, [rip+here]; jump: jmp rax; here: endbr64; ud2", {"jumps": [("jump", "here")]}),
    ("test eax, eax; je here; push 7; jmp .+1000; here: ud2", {}),
    (f"movabs rax, {ADDRESS - 1}; here: ud2", {})])
def test_an_address_with_a_known_use_is_no_entry(derive, text, given):
    assert derive(text, bindings=[(0, 0, REGISTER, "rbx")], **given).location("here") == "rbx"


@pytest.mark.parametrize("text", [
    "nop; add rsp, 24; ret", "call rax; pop rbx; ret", "nop; pop rbx; jmp .+1000",
    "call rax; leave; ret", "nop; lea rsp, [rbp-8]; pop rbx; pop rbp; ret"])
def test_a_frame_that_other_code_built_is_declined(derive, text):
    function = derive(text)
    assert function.frame(0) is None and "other code has built" in function.reasons(0)
    given = derive(text, entry_rules=[(0, CFA, "rsp", 32), (0, SAVED, "rbx", -16)])
    assert given.frame(0) == "rsp+32 rbx@-16"


@pytest.mark.parametrize("text", [
    "pop rcx; add rsp, 16; push rcx; ret", "pop rcx; jmp rcx", "pop rdi; jmp .+1000",
    "test eax, eax; je 1f; ret; 1: call rax; add rsp, 24; ret"])
def test_a_function_may_move_its_return_address_or_have_a_landing_pad(derive, text):
    assert derive(text).frame(0) == "rsp+8"


def test_callees_are_doubted_if_the_function_does_not_keep_the_convention(derive):
    text = "push rbp; mov rbp, rsp; mov rbx, rdi; call rax; here: pop rbp; ret"
    function = derive(text, bindings=IN_RDI)
    assert function.frame("here") == "rbp+16 r12? r13? r14? r15? rbp@-16 rbx?"
    assert function.location("here") is None and "register is lost" in function.reasons("here")
    given = derive(text, bindings=IN_RDI, preserved=SYSTEM_V)
    assert (given.frame("here"), given.location("here")) == ("rbp+16 rbp@-16 rbx?", "rbx")
    saved_unseen = derive("mov [rsi], rbx; mov rbx, rdi; call rax; here: mov rbx, [rsi]; ret")
    assert saved_unseen.frame("here") == "rsp+8 rbx?"


@pytest.mark.parametrize("before, after, is_kept", [
    ("push rdi", "add rsp, 8", False), ("push rdi", "pop rcx", False),
    ("push rdi", "pop rdi", True), ("push rdi; push 1", "add rsp, 16", False),
    ("sub rsp, 24; mov [rsp+16], rdi; mov dword ptr [rsp], 1", "add rsp, 24", False),
    ("sub rsp, 24; mov [rsp+16], rdi; mov [rsp], rsi", "mov rax, [rsp+16]; add rsp, 24", True),
    ("sub rsp, 24; mov [rsp+16], rdi; mov [rsp], rsi", "and rax, [rsp]; add rsp, 24", True),
    ("push rdi", "popcnt rax, [rsp]; add rsp, 8", True)])
def test_a_slot_that_is_never_read_back_may_be_an_argument(derive, before, after, is_kept):
    text = f"{before}; callee: call rax; here: {after}; ret"
    assert derive(text, bindings=IN_RDI).location("here") == ("cfa-16" if is_kept else None)
    assert derive(text, bindings=IN_RDI, calls=[("callee",)]).location("here") == "cfa-16"


@pytest.mark.parametrize("removal, location", [("", None), ("add rsp, 8", "cfa-24")])
def test_a_callee_may_pop_what_the_function_does_not(derive, removal, location):
    function = derive(f"push rbp; mov rbp, rsp; push 1; call rax; set: {removal}; push rax; "
                      "xor eax, eax; here: leave; ret", bindings=[("set", 0, REGISTER, "rax")])
    assert (function.frame("here"), function.location("here")) == ("rbp+16 rbp@-16", location)


@pytest.mark.parametrize("text, given", [
    ("push [rdi]; jump: jmp .+1000; back: ret", {}),
    ("push [rdi]; jump: jmp rax; back: ret", {"flags": GUESS_JUMPS}),
    ("push [rdi]; jump: jmp rax; back: ret", {"jumps": [("jump", LEAVES)]}),
    ("test eax, eax; je back; sub rsp, 8; mov [rsp], rdi; jump: jmp .+1000; back: ret", {}),
    ("test eax, eax; je 1f; push [rdi]; jump: jmp .+1000; 1: ret; back: ret", {}),
    ("lea rax, [rip+back]; push rax; jump: push rcx; ret; back: ret", {})])
def test_no_caller_is_given_for_a_call_in_disguise(derive, text, given):
    """An unwinder in the callee looks up the byte before the return address."""
    function = derive(text, **given)
    assert function.frame("jump") == "rsp+16"
    assert function.frame(function.labels["back"] - 1) is None
