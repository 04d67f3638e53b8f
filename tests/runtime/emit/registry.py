"""The library through ctypes: describe functions, and dump the objects that it lists."""
import ctypes as c
from dataclasses import dataclass, field

from support import BUILD

UNKNOWN_FRAME, FRAME_POINTER, LEAF, RULES = range(4)
CFA, SAVED, IN_REGISTER, RESTORED, UNKNOWN, REMEMBER, RECALL = range(1, 8)
BASE = 0x7f1200000000


def struct(**fields):
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


U32, SIZE, TEXT, POINTER = c.c_uint32, c.c_size_t, c.c_char_p, c.c_void_p
Range = struct(start=SIZE, length=SIZE)
Line = struct(offset=U32, line=U32, column=U32, file=TEXT)
Rule = struct(offset=U32, kind=U32, reg=U32, value=c.c_int32)
Member = struct(name=TEXT, type=U32, offset=U32)
Enumerator = struct(name=TEXT, value=c.c_int64)
Type = struct(kind=U32, name=TEXT, byte_size=U32, target=U32, members=c.POINTER(Member),
              member_count=SIZE, enumerators=c.POINTER(Enumerator), enumerator_count=SIZE)
Stretch = struct(start=U32, end=U32)
Scope = struct(name=TEXT, parent=U32, stretches=c.POINTER(Stretch), stretch_count=SIZE,
               file=TEXT, line=U32,
               call_file=TEXT, call_line=U32, call_column=U32)
Variable = struct(name=TEXT, type=U32, scope=U32, line=U32, is_parameter=c.c_bool)
Location = struct(variable=U32, start=U32, end=U32, kind=U32, reg=U32, value=c.c_int64)
Call = struct(size=SIZE, name=TEXT, call_file=TEXT, call_line=U32, call_column=U32)
Description = struct(
    size=SIZE, name=TEXT, name_length=SIZE, ranges=c.POINTER(Range), range_count=SIZE, file=TEXT,
    line=U32, lines=c.POINTER(Line), line_count=SIZE, frame=U32, returns=c.POINTER(U32),
    return_count=SIZE, rules=c.POINTER(Rule), rule_count=SIZE, types=c.POINTER(Type),
    type_count=SIZE, scopes=c.POINTER(Scope), scope_count=SIZE, variables=c.POINTER(Variable),
    variable_count=SIZE, locations=c.POINTER(Location), location_count=SIZE)
Place = struct(size=SIZE, name=TEXT, name_length=SIZE, entry=SIZE, offset=U32, line=U32,
               column=U32, file=TEXT, inlined_count=SIZE)
Entry = struct(next=POINTER, previous=POINTER, address=POINTER, size=SIZE)
Descriptor = struct(version=U32, action=U32, relevant=POINTER, first=POINTER)
Visitor = c.CFUNCTYPE(None, POINTER, c.POINTER(Place))


@dataclass
class Function:
    name: bytes
    ranges: list
    file: bytes = None
    line: int = 0
    lines: list = field(default_factory=list)
    frame: int = UNKNOWN_FRAME
    returns: list = field(default_factory=list)
    rules: list = field(default_factory=list)
    types: list = field(default_factory=list)
    scopes: list = field(default_factory=list)
    variables: list = field(default_factory=list)
    locations: list = field(default_factory=list)

    @property
    def entry(self):
        return self.ranges[0][0]

    def addresses(self):
        return [start + step for start, length in self.ranges for step in range(length)]


def rows(kind, items):
    return (kind * len(items))(*items), len(items)


class Registry:
    def __init__(self, cpu, joins=False):
        self.cpu = cpu
        self.library = c.CDLL(str(BUILD / "tests/runtime/libruntime_probe.so"))
        self.library.jitlamp_jit_clear()
        c.c_int.in_dll(self.library, "probe_writes_aarch64").value = cpu == "aarch64"
        c.c_int.in_dll(self.library, "probe_joins").value = joins
        self.joined = c.c_int.in_dll(self.library, "probe_joined")
        self.joined.value = 0
        self.live = {}
        self.ever_used = set()

    def add(self, function, may_refuse=False):
        description = Description(
            c.sizeof(Description), function.name, len(function.name),
            *rows(Range, function.ranges), function.file, function.line,
            *rows(Line, function.lines), function.frame, *rows(U32, function.returns),
            *rows(Rule, function.rules), *rows(Type, function.types), *rows(Scope, function.scopes),
            *rows(Variable, function.variables), *rows(Location, function.locations))
        error = c.create_string_buffer(512)
        if self.library.jitlamp_jit_add(c.byref(description), error):
            assert may_refuse, error.raw[4:]
            return
        self.live[function.entry] = function
        self.ever_used.update(function.ranges)

    def remove(self, entry):
        assert self.library.jitlamp_jit_remove(SIZE(entry), None) == 0
        del self.live[entry]

    def lookup(self, address):
        """The name, file, line and column, or None."""
        found = [None]

        def visit(_, place):
            found[0] = (place[0].name, place[0].file, place[0].line, place[0].column)

        self.library.jitlamp_jit_lookup(SIZE(address), Visitor(visit), None)
        return found[0]

    def inlined_calls(self, address):
        """Each one's name, and the file, line and column of its call, from the innermost."""
        found = []

        def visit(_, place):
            call = Call(c.sizeof(Call))
            for index in range(place[0].inlined_count):
                self.library.jitlamp_jit_get_inlined_call(place, SIZE(index), c.byref(call))
                found.append((call.name, call.call_file, call.call_line, call.call_column))

        self.library.jitlamp_jit_lookup(SIZE(address), Visitor(visit), None)
        return found

    def dump(self, directory):
        """Writes each listed object to a file. The first and the last are the anchors."""
        paths = []
        address = Descriptor.in_dll(self.library, "__jit_debug_descriptor").first
        while address:
            entry = Entry.from_address(address)
            paths.append(directory / f"{len(paths)}.elf")
            paths[-1].write_bytes(c.string_at(entry.address, entry.size))
            address = entry.next
        return paths
