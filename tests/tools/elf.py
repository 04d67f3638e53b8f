"""What binutils say of an ELF file, and ways to damage one."""
import re
import struct
from collections import namedtuple

from support import run

Section = namedtuple("Section", "index name address offset size flags")
Symbol = namedtuple("Symbol", "name address size kind")
SECTION = re.compile(r"\[ *(\d+)\] (\S+) +\S+ +([0-9a-f]{8,}) (\w+) (\w+) \w\w +([A-Za-z]*) ")


def sections(path):
    return [Section(int(index), name, *(int(number, 16) for number in numbers), flags)
            for index, name, *numbers, flags in SECTION.findall(run("readelf", "-SW", path))]


def section(path, name):
    return next(each for each in sections(path) if each.name == name)


def symbols(path):
    # Unless it is told of no plug-in, nm spends nine tenths of its time in loading LLVM's.
    listing = run("nm", "--plugin=", "-P", "--defined-only", path)
    rows = re.findall(r"^(\S+) (\w) (\w+) ?(\w*)$", listing, re.M)
    return [Symbol(name, int(address, 16), int(size or "0", 16), kind)
            for name, kind, address, size in rows]


def symbol(path, name):
    found, = [each for each in symbols(path) if each.name == name]
    return found


def code_addresses(path):
    """Every byte of code. In a relocatable object each section begins at 0."""
    return sorted({address for each in sections(path) if "X" in each.flags
                   for address in range(each.address, each.address + each.size)})


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path))[1]


def unit_offsets(path):
    dump = run("readelf", "--debug-dump=info,no-follow-links", "--dwarf-depth=1", path)
    return [int(offset, 16) for offset in re.findall(r"Unit @ offset (\w+):", dump)]


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def patch(path, name, offset, data):
    overwrite(path, section(path, name).offset + offset, data)


def patch_section_header(path, name, field, value):
    """For 64-bit files. `field` is "offset" or "size"."""
    with open(path, "rb") as file:
        table, = struct.unpack_from("<Q", file.read(64), 0x28)
    header = table + 64 * section(path, name).index
    overwrite(path, header + {"offset": 24, "size": 32}[field], struct.pack("<Q", value))
