"""Runs inside gdb: makes up questions about a program, and answers them."""
import contextlib
import json
import re

import gdb


def ask(command):
    try:
        return gdb.execute(command, to_string=True)
    except gdb.error as error:
        return f"error: {error}"


def without_templates(name):
    count = 1
    while count:
        name, count = re.subn(r"(?<!operator)(?<!operator<)<[^<>]*>", "", name)
    return name


def about_function(name):
    plain = re.sub(r"(?<!operator)\((?!anonymous)[^()]*\)( const)?$", "", name)
    bare = without_templates(plain)
    for spelling in name, plain, bare, bare.rpartition("::")[2]:
        yield f"break {spelling}"
    yield f"print '{name}'"


def about_symbol(symbol):
    name = symbol.name
    if symbol.addr_class == gdb.SYMBOL_LOC_BLOCK:
        yield from about_function(name)
    elif symbol.addr_class != gdb.SYMBOL_LOC_TYPEDEF:
        yield f"print '{name}'" if "(" in name else f"print {name}"
    else:
        tags = {gdb.TYPE_CODE_STRUCT: "struct", gdb.TYPE_CODE_UNION: "union",
                gdb.TYPE_CODE_ENUM: "enum"}
        yield f"ptype/mt '{name}'" if "(" in name or "<" in name else f"ptype/mt {name}"
        if symbol.type.code in tags and name.isidentifier():
            yield f"ptype/mt {tags[symbol.type.code]} {name}"


def locations_in(file):
    """One for each unit that has code from the file."""
    locations = {}
    for line in range(1, 50):
        with contextlib.suppress(gdb.error):
            for location in gdb.decode_line(f"{file}:{line}")[1] or ():
                locations[location.symtab.static_block().start] = location
    return locations.values()


def about_program():
    """Everything that gdb knows once it has read every unit."""
    files = re.findall(r"^\s*\{ symtab (\S+) ", ask("maint info symtabs"), re.M)
    for file in set(files):
        for location in locations_in(file):
            for block in location.symtab.global_block(), location.symtab.static_block():
                for symbol in block:
                    yield from about_symbol(symbol)
            for row in location.symtab.linetable() or ():
                block = gdb.block_for_pc(row.pc) if row.line else None
                if block:
                    yield f"break {file}:{row.line}"
                while block:
                    if block.function:
                        yield from about_function(block.function.name)
                        yield f"info line *{block.start:#x}"
                    block = block.superblock


def write_questions(program, path):
    gdb.execute(f"file -readnow {program}")
    with open(path, "w") as file:
        json.dump(sorted(set(about_program())), file)


def answer(question):
    text = ask(question)
    if question.startswith("break "):
        text = sorted((location.address, location.source) for each in gdb.breakpoints()
                      for location in each.locations)
        gdb.execute("delete")
    # Each unit's copy of a class has just the static members that the unit uses.
    return re.sub(r"^\$\d+ = |^ +static .*\n|executable file .*", "", str(text), flags=re.M)


def write_answers(load, questions, path):
    """Loads the program anew each time, or a unit read for one answer would serve the next."""
    answers = {}
    for question in questions:
        ask("file")
        gdb.execute(load, to_string=True)
        gdb.execute("set language c++")
        answers[question] = answer(question)
    with open(path, "w") as file:
        json.dump(answers, file)
