"""Asks jitlamp and LLVM, and gives their answers one shape."""
import json
import os
import subprocess
from collections import namedtuple

from support import BUILD, JITLAMP

ADDR2LINE = BUILD / "libexec/jitlamp/addr2line"
LLVM_SYMBOLIZER = BUILD / "libexec/jitlamp/llvm-symbolizer"
Frame = namedtuple("Frame", "function file line column")
Result = namedtuple("Result", "output errors")


def ask(*command, status=0, input="", env=None, **options):
    """Like support.run, but keeps the output and the errors apart, and line ends as they are."""
    result = subprocess.run([str(part) for part in command], input=input.encode(),
                            capture_output=True, timeout=300, env={**os.environ, **(env or {})},
                            **options)
    texts = Result(*(each.decode(errors="surrogateescape")
                     for each in (result.stdout, result.stderr)))
    assert result.returncode == status, texts
    return texts


def lines_of(addresses):
    return "".join(f"{address:#x}\n" for address in addresses)


def parse_frames(addresses, output):
    """Reads llvm-symbolizer's layout into {address: frames, innermost first}."""
    blocks = output.split("\n\n")
    assert blocks.pop() == "" and len(blocks) == len(addresses)
    answers = {}
    for address, block in zip(addresses, blocks):
        lines = block.split("\n")
        source_locations = [line.rsplit(":", 2) for line in lines[1::2]]
        answers[address] = [Frame(function, os.path.normpath(file), int(line), int(column))
                            for function, (file, line, column) in zip(lines[::2], source_locations)]
    return answers


def frames_and_warnings(path, addresses, *flags, **options):
    result = ask(LLVM_SYMBOLIZER, "--no-demangle", f"--obj={path}", *flags,
                 input=lines_of(addresses), **options)
    return parse_frames(addresses, result.output), result.errors


def frames(path, addresses, *flags, **options):
    answers, warnings = frames_and_warnings(path, addresses, *flags, **options)
    assert warnings == ""
    return answers


def llvm_frames(path, addresses):
    result = ask("llvm-symbolizer-19", "--no-demangle", f"--obj={path}", input=lines_of(addresses))
    return parse_frames(addresses, result.output)


def lookup(path, name, *flags, **options):
    """The matches, as `jitlamp lookup --json` gives them. There must be some, and no warning."""
    result = ask(JITLAMP, "lookup", "--json", *flags, path, name, **options)
    assert result.errors == ""
    return [json.loads(line) for line in result.output.splitlines()]


def symbolize(path, *arguments, **options):
    """The output of `jitlamp symbolize`, which must give no warning."""
    result = ask(JITLAMP, "symbolize", "-e", path, *arguments, **options)
    assert result.errors == ""
    return result.output
