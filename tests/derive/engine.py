"""libjitlamp-derive through ctypes, on code that the assembler makes from text with labels."""
import ctypes as c
from collections import namedtuple

from support import BUILD, run
from tools import elf

REGISTERS = ("rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 ra".split() +
             [f"xmm{number}" for number in range(16)])
REGISTER, MEMORY, ALIAS, CONSTANT, KILL = range(1, 6)
CFA, SAVED, IN_REGISTER, RESTORED, UNKNOWN = range(1, 6)
SAVED_AT_SP, SAVED_AT_FP, CFA_INDIRECT = range(8, 11)
GUESS_JUMPS, ESCAPES_LISTED, LEAVES = 1, 2, 2**32 - 1
ADDRESS = 0x500000909000
U32, I32, U64, I64 = c.c_uint32, c.c_int32, c.c_uint64, c.c_int64


def record(*fields, **named):
    return type("Record", (c.Structure,), {"_fields_": [*fields, *named.items()]})


def listed(name, kind):
    return (name, c.POINTER(kind)), (f"{name}_count", U64)


Rule = record(offset=U32, kind=U32, reg=U32, value=I32)
Stretch = record(start=I32, end=I32)
LISTS = {
    "ranges": record(start=U64, length=U64), "data": Stretch, "entries": U32, "entry_rules": Rule,
    "calls": record(offset=U32, arguments=U32, popped=U32, never_returns=c.c_bool, clobbered=U64,
                    preserved=U64),
    "jumps": record(source=U32, target=U32), "escaped": Stretch, "sizes": c.c_uint8, "claims": Rule,
    "bindings": record(offset=U32, variable=U32, kind=U32, reg=U32, value=I64, after=c.c_bool)}
Code = record(("size", U64), ("flags", U64), *listed("ranges", LISTS["ranges"]), ("bytes", U64),
              *(field for name in ("data", "entries", "entry_rules")
                for field in listed(name, LISTS[name])), ("preserved", U64),
              *(field for name in ("calls", "jumps", "escaped", "sizes", "bindings", "claims")
                for field in listed(name, LISTS[name])), budget=U64)
Details = record(("size", U64), *listed("rules", Rule), *listed("locations", record(
    variable=U32, start=U32, end=U32, kind=U32, reg=U32, value=I64)))
Derived = record(("size", U64), ("details", c.POINTER(Details)),
                 *listed("notes", record(start=U32, end=U32, kind=U32, reason=c.c_char_p)),
                 *listed("disputes", U32), instruction_count=U64, agreed_count=U64)
Error = record(status=U32, message=c.c_char * 508)
Note = namedtuple("Note", "start end reason")


class Refused(Exception):
    pass


class Function:
    """Wherever the input has an offset or a register, it may have a label or a name."""
    address = ADDRESS

    def __init__(self, directory, text):
        run("as", "-o", directory / "code.o", input=f".intel_syntax noprefix\n{text}\n")
        run("ld", f"-Ttext={ADDRESS:#x}", f"-e{ADDRESS:#x}", "--oformat=binary", "-o",
            directory / "code", directory / "code.o")
        self.labels = {each.name: each.address for each in elf.symbols(directory / "code.o")}
        self.code = c.create_string_buffer((directory / "code").read_bytes())

    def resolve(self, item):
        if isinstance(item, tuple):
            return tuple(map(self.resolve, item))
        return REGISTERS.index(item) if item in REGISTERS else self.labels.get(item, item)

    def derive(self, **given):
        library = c.CDLL(str(BUILD / "libjitlamp-derive.so"))
        code, result, error = Code(c.sizeof(Code)), c.POINTER(Derived)(), Error()
        start = c.c_void_p(c.addressof(self.code))
        if "ranges" not in given:
            given.update(ranges=[(self.address, len(self.code) - 1)], bytes=c.addressof(start))
        given.setdefault("sizes", [8] * 4)
        for name, value in given.items():
            if name in LISTS:
                setattr(code, f"{name}_count", len(value))
                value = (LISTS[name] * len(value))(*map(self.resolve, value))
            setattr(code, name, value)
        if library.jitlamp_derive(c.byref(code), c.byref(result), c.byref(error)):
            raise Refused(error.message.decode())
        derived, details = result.contents, result.contents.details.contents
        self.rules = [(each.offset, each.kind, each.reg, each.value)
                      for each in details.rules[:details.rules_count]]
        self.locations = [(each.variable, each.start, each.end, each.kind, each.reg, each.value)
                          for each in details.locations[:details.locations_count]]
        self.notes = [Note(each.start, each.end, each.reason.decode())
                      for each in derived.notes[:derived.notes_count]]
        self.instruction_count, self.agreed_count = derived.instruction_count, derived.agreed_count
        library.jitlamp_derived_destroy(result)
        return self

    def frame(self, label):
        """Such as "rsp+16 rbx@-16" or "[rbp-8]+0 rbx@rsp+8", or None."""
        cfa, saved = "rsp+8", {"ra": "@-8"}
        for offset, kind, reg, value in self.rules:
            if offset <= self.resolve(label) and kind == CFA:
                cfa = f"{REGISTERS[reg]}{value:+}"
            elif offset <= self.resolve(label) and kind == CFA_INDIRECT:
                cfa = f"[{cfa}]{value:+}"
            elif offset <= self.resolve(label):
                saved[REGISTERS[reg]] = (f"@{value}" if kind == SAVED else "?" if kind == UNKNOWN
                                         else f"@rsp{value:+}" if kind == SAVED_AT_SP
                                         else f"@rbp{value:+}" if kind == SAVED_AT_FP
                                         else "" if kind == RESTORED else f"={REGISTERS[value]}")
        return None if saved["ra"] == "?" else " ".join(
            [cfa, *(name + rule for name, rule in sorted(saved.items())
                    if rule and name + rule != "ra@-8")])

    def location(self, label, wanted=0):
        """Such as "rax", "cfa-16", "rsp+32" or 7; or None."""
        for variable, start, end, kind, reg, value in self.locations:
            if variable == wanted and start <= self.resolve(label) < end:
                return [REGISTERS[reg], f"{REGISTERS[reg]}{value:+}", f"cfa{value:+}",
                        value][kind - 1]
        return None

    def reasons(self, label):
        return " ".join(note.reason for note in self.notes
                        if note.start <= self.resolve(label) < note.end)
