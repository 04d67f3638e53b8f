"""<jitlamp/heap.h> through the shared library, for heaps that are easiest to state in Python."""
from ctypes import (CDLL, CFUNCTYPE, Structure, byref, c_char, c_char_p, c_int, c_size_t, c_uint32,
                    c_uint64, c_void_p, sizeof)

from support import BUILD

OBJECT, NATIVE, FUNCTION, CODE, SYSTEM, GROUP = range(6)
PROPERTY, VARIABLE, INTERNAL, WEAK = range(4)
OMIT_STRINGS = 1

LIBRARY = CDLL(str(BUILD / "libjitlamp.so"))
ROOTS = CFUNCTYPE(c_int, c_void_p, c_void_p)
DESCRIBE = CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p)
for call, arguments in {"object": [c_int, c_char_p, c_size_t, c_uint64],
                        "string": [c_char_p, c_size_t, c_size_t, c_uint64],
                        "field": [c_int, c_char_p, c_void_p],
                        "key": [c_int, c_char_p, c_size_t, c_void_p],
                        "element": [c_int, c_uint64, c_void_p],
                        "weak_entry": [c_void_p, c_void_p],
                        "location": [c_char_p, c_uint32]}.items():
    getattr(LIBRARY, f"jitlamp_heap_{call}").argtypes = [c_void_p, *arguments]


class Options(Structure):
    _fields_ = [("size", c_size_t), ("flags", c_uint64), ("roots", ROOTS), ("describe", DESCRIBE),
                ("progress", c_void_p), ("context", c_void_p), ("path", c_char_p),
                ("sink", c_void_p), ("sink_context", c_void_p), ("word_offset", c_size_t),
                ("note", c_char_p), ("resident_bytes", c_uint64)]


class Error(Structure):
    _fields_ = [("status", c_int), ("message", c_char * 508)]


def write(path, heap, note=None, flags=0, resident_bytes=0):
    """`heap` has a list of calls for each address, and for the roots at 0. A call is the end of a
    function's name, and then its arguments."""
    def describe(_context, writer, address):
        for name, *values in heap[address]:
            getattr(LIBRARY, f"jitlamp_heap_{name}")(
                writer, *(value.encode() if isinstance(value, str) else value for value in values))
        return 0

    options = Options(size=sizeof(Options), flags=flags, path=bytes(path), note=note,
                      resident_bytes=resident_bytes, describe=DESCRIBE(describe),
                      roots=ROOTS(lambda context, writer: describe(context, writer, 0)))
    error = Error()
    assert LIBRARY.jitlamp_heap_write(byref(options), byref(error)) == 0, error.message
    return path
