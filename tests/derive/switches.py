"""Programs whose functions hold their own jump tables, for verify_switches.c. The benchmark uses
this too.

gcc and clang put tables in .rodata, where a JIT built on them keeps them with the code. So their
assembly is changed in just that way. The JITs' own forms are written out here."""
import random
import re
import subprocess
from pathlib import Path
from typing import Dict, Iterator, List, NamedTuple, Sequence

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
COMPILERS = [f"{compiler} {options}" for compiler in ("gcc", "clang-19") for options in (
    "-O0 -fPIE", "-O2 -fPIE", "-Os -fno-pie", "-O0 -fno-pie", "-O2 -fno-pie",
    "-O2 -fPIE -mcmodel=large")]


class Form(NamedTuple):
    """A jump by the index in rdi, which is below 4, and the entry that leads to CASE."""
    dispatch: str
    entry: str
    is_bounded: bool = True


RELATIVE = "movsxd rax, dword ptr [rcx+rdi*4]; add rax, rcx; jmp rax"
FORMS: Dict[str, Form] = {
    "absolute, compared": Form(
        "cmp edi, 4; jae DEFAULT; lea r10, [rip+TABLE]; jmp [r10+rdi*8]", ".quad CASE"),
    "absolute, unbounded": Form("lea r11, [rip+TABLE]; jmp [r11+rdi*8]", ".quad CASE", False),
    "absolute, masked, from an immediate": Form(
        "movabs rax, offset TABLE; and edi, 3; mov rax, [rax+rdi*8]; jmp rax", ".quad CASE"),
    "absolute, shifted": Form(
        "cmp rdi, 3; jbe 1f; jmp DEFAULT; 1: shl rdi, 3; lea rax, [rip+TABLE]; add rax, rdi; "
        "jmp [rax]", ".quad CASE"),
    "absolute, masked after scaling": Form(
        "lea eax, [rdi*8]; and eax, 24; lea rcx, [rip+TABLE]; jmp [rcx+rax]", ".quad CASE"),
    "from the table, compared": Form(
        f"cmp edi, 3; ja DEFAULT; mov edi, edi; lea rcx, [rip+TABLE]; {RELATIVE}",
        ".long CASE-TABLE"),
    "from the table, compared in memory": Form(
        "mov [rsp], edi; cmp dword ptr [rsp], 3; ja DEFAULT; mov edi, [rsp]; "
        f"lea rcx, [rip+TABLE]; {RELATIVE}", ".long CASE-TABLE"),
    "from the table, clamped": Form(
        "mov edx, 3; cmp edi, edx; cmovb edx, edi; lea rcx, [rip+TABLE]; "
        "movsxd rax, dword ptr [rcx+rdx*4]; add rcx, rax; jmp rcx", ".long CASE-TABLE"),
    "from the table, compared and clamped": Form(
        "cmp edi, 4; jae DEFAULT; mov ecx, 0; cmovae rdi, rcx; "
        f"lea rcx, [rip+TABLE]; {RELATIVE}", ".long CASE-TABLE"),
    "from the table, unbounded": Form(
        f"lea rcx, [rip+TABLE]; {RELATIVE}", ".long CASE-TABLE", False),
    "from the table, with a loose mask": Form(
        f"and edi, 15; lea rcx, [rip+TABLE]; {RELATIVE}", ".long CASE-TABLE", False),
    "back from the table": Form(
        "and edi, 3; lea rcx, [rip+TABLE]; movsxd rax, dword ptr [rcx+rdi*4]; sub rcx, rax; "
        "jmp rcx", ".long TABLE-CASE"),
    "from the entry": Form(
        "cmp edi, 3; ja DEFAULT; lea rcx, [rip+TABLE]; lea rcx, [rcx+rdi*4]; "
        "movsxd rax, dword ptr [rcx]; add rax, rcx; jmp rax", ".long CASE-."),
    "from the entry's end": Form(
        "lea rcx, [rip+TABLE]; lea rcx, [rcx+rdi*4]; movsxd rax, dword ptr [rcx]; "
        "lea rax, [rax+rcx+4]; jmp rax", ".long CASE-.-4", False),
    "from the function": Form(
        "cmp edi, 3; ja DEFAULT; lea rdx, [rip+TABLE]; mov edx, [rdx+rdi*4]; "
        "lea rcx, [rip+START]; add rdx, rcx; jmp rdx", ".long CASE-START"),
    "from the function, in two bytes": Form(
        "lea rcx, [rip+START]; movzx eax, word ptr [rcx+rdi*2+TABLE-START]; add rax, rcx; jmp rax",
        ".short CASE-START", False),
}
LAYOUTS = ["after the jump", "after the code", "after a call", "before the jump"]


def fill(text: str, **labels: str) -> str:
    return re.sub("[A-Z]{4,}", lambda word: labels[word[0]], text)


class Writer:
    """Writes a function of nested switches. Each level has a frame of its own, so that a case that
    is given to the wrong jump gets a wrong frame."""

    def __init__(self, name: str, seed: int, forms: Sequence[Form], layouts: Sequence[str]) -> None:
        self.random, self.forms, self.layouts = random.Random(seed), forms, layouts
        self.name, self.count = f".L{name}", 0
        self.late_tables: List[str] = []

    def switch(self, depth: int) -> str:
        self.count += 1
        label, size = f"{self.name}_{self.count}", 16 * self.random.randint(1, 4)
        form, layout = self.random.choice(self.forms), self.random.choice(self.layouts)
        names = {"TABLE": f"{label}_table", "DEFAULT": f"{label}_end", "START": self.name}
        padding = self.random.choice(["", ".balign 8", ".balign 8, 0", ".balign 16, 0xcc"])
        table = "\n".join([padding, f"{label}_table:", *(
            fill(form.entry, CASE=f"{label}_case{at}", **names) for at in range(4))])
        if layout == "after the code":
            self.late_tables.insert(self.random.randint(0, len(self.late_tables)), table)
        cases = "".join(f"{label}_case{at}: {self.case(depth)}\njmp {label}_end\n"
                        for at in range(4))
        before = {"after a call": f"test rbx, rbx; jns {label}; call r12\n{table}\n",
                  "before the jump": f"jmp {label}\n{table}\n"}.get(layout, "")
        return (f"sub rsp, {size}\n{before}{label}: mov rdi, rbx; shr rdi, {2 * depth}; "
                f"movzx edi, byte ptr [r13+rdi]\n{fill(form.dispatch, **names)}\n"
                f"{table if layout == 'after the jump' else ''}\n{cases}"
                f"{label}_end: add rsp, {size}")

    def case(self, depth: int) -> str:
        if depth < 2 and self.random.random() < 0.4:
            return self.switch(depth + 1)
        # The first one's bytes would do for an entry.
        return self.random.choice(["mov eax, 0", "push rax; pop rax", "call r12",
                                   "push rbx; push rbx; call r12; add rsp, 16"])

    def function(self) -> str:
        body = self.switch(0)
        return "\n".join([f"{self.name}: push rbx; push r12; push r13; mov rbx, rdi; mov r12, rsi",
                          "lea r13, [rip+indices]", body, "pop r13; pop r12; pop rbx; ret",
                          *self.late_tables])


def with_list(text: str, names: Sequence[str]) -> str:
    rows = "".join(f".quad {name}, .L{name}_limit\n" for name in names)
    return (f"{text}\n.data\n.globl switch_functions\nswitch_functions:\n{rows}.quad 0, 0\n"
            '.section .note.GNU-stack,"",@progbits\n')


def written_assembly(count: int, forms: Sequence[Form] = tuple(FORMS.values())) -> str:
    names = [f"written{seed}" for seed in range(count)]
    return with_list(
        ".intel_syntax noprefix\n.data\nindices: .rept 8; .byte 0, 1, 2, 3; .endr\n.text\n" +
        "".join(f".type {name}, @function\n{name}:\n{Writer(name, seed, forms, LAYOUTS).function()}"
                f"\n.L{name}_limit:\n.size {name}, .-{name}\n" for seed, name in enumerate(names)),
        names)


def c_switch(chance: random.Random, depth: int) -> Iterator[str]:
    count, low = chance.choice([6, 8, 11]), chance.choice([0, 0, 3, 100])
    index, default = chance.choice([
        (f"(input + turn) % {count + 2}", "sum--; break;"),
        ("(unsigned char)(sum % 13u)", "break;"),
        ("(sum + turn) & 7", "break;"),
        (f"(unsigned long)sum % {count}", "__builtin_unreachable();"),
        (f"(unsigned)callee(sum) % {count}", "__builtin_trap();"),
        (f"(input + {depth}) % {count}", "abort();")])
    yield f"switch ((int)({index}) + {low}) {{"
    for case in range(count):
        yield f"case {low + case}:"
        if depth < 2 and chance.random() < 0.12:
            yield from c_switch(chance, depth + 1)
        yield chance.choice([
            f"sum = callee(sum + {case}) & 0xffff; break;", f"sum ^= turn << {case}; break;",
            f"sum += {case + 1} * input;", f"sum = callee(turn) + callee({case}); break;",
            f"if (sum == {case}) return callee({case}); sum >>= 1; break;"])
    yield f"break; default: {default} }}"


def compiled_assembly(compiler: str, count: int) -> str:
    names = [f"compiled{seed}" for seed in range(count)]
    source = "void abort(void);\n" + "".join(
        f"long {name}(long input, long (*callee)(long)) {{ long sum = input;\n"
        f"for (int turn = 0; turn <= input % 3; turn++) {{\n"
        + "\n".join(c_switch(random.Random(seed), 0)) + "}\nreturn sum; }\n"
        for seed, name in enumerate(names))
    keep_whole = ["-fno-reorder-blocks-and-partition"] if compiler.startswith("gcc") else []
    text = subprocess.check_output(
        [*compiler.split(), *keep_whole, "-fno-asynchronous-unwind-tables", "-S", "-xc", "-o-",
         "-"], input=source, text=True)
    text, moved = re.subn(r"(?m)^\s*\.section\s+\.l?rodata.*$", "", text)
    if not moved and not re.search(r"\.quad\s+\.L\w+-\.L", text):
        raise ValueError(f"{compiler} made no jump table")
    # clang's tables come after the symbol's size, so each function now ends where the next begins.
    text = re.sub(r"(?m)^\s*\.(size|addrsig|ident|section\s+\"?\.note).*$", "", text)
    for name, following in zip(names, [*names[1:], None]):
        limit = f".L{name}_limit:\n.size {name}, .-{name}\n"
        text = (re.sub(rf"(?m)^{following}:", lambda start: limit + start[0], text) if following
                else text + limit)
    return with_list(text, names)


def link(build: Path, assembly: str, program: Path) -> Path:
    """It is not position-independent, so that a table in the code can hold addresses."""
    program.with_suffix(".s").write_text(assembly)
    objects = [program.parent / f"{name}.o" for name in ("verifier", "verify_switches")]
    for each in objects:
        if not each.exists():
            subprocess.check_call(["gcc", "-O1", "-g", "-D_GNU_SOURCE", f"-I{ROOT}/include", "-c",
                                   "-o", each, HERE / f"{each.stem}.c"])
    subprocess.check_call(["gcc", "-no-pie", "-o", program, program.with_suffix(".s"), *objects,
                           f"-L{build}", f"-Wl,-rpath,{build}", "-ljitlamp-derive"])
    return program
