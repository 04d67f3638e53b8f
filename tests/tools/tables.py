"""Making address tables, and comparing the answers with and without one."""
import json
import os
from contextlib import contextmanager
from pathlib import Path

from support import JITLAMP
from tools.answers import LLVM_SYMBOLIZER, ask, lines_of

NO_CACHE = {"XDG_CACHE_HOME": "", "HOME": ""}


def index(path, *flags, **options):
    return json.loads(ask(JITLAMP, "index", "--addresses", "--json", path, *flags,
                          **options).output)


def tabulate(path, *flags, **options):
    return Path(index(path, *flags, **options)["path"])


@contextmanager
def trusted(table):
    """The table must be opened, which marks it as used, and must not be found wanting."""
    os.utime(table, (1, 1))
    yield
    assert table.stat().st_atime > 1 and table.stat().st_mtime == 1


@contextmanager
def rebuilt(table):
    os.utime(table, (1, 1))
    yield
    assert table.stat().st_mtime > 1


def answers(path, addresses, *flags, **options):
    """With all that is known of each frame, and the warnings."""
    return ask(LLVM_SYMBOLIZER, "--verbose", f"--obj={path}", *flags, input=lines_of(addresses),
               **options)


def compare(path, addresses, *flags, **options):
    """Returns the answers, which must be the same without a cache."""
    expected = answers(path, addresses, *flags, env=NO_CACHE, **options)
    found = answers(path, addresses, *flags, **options)
    assert found.errors == expected.errors
    pairs = zip(addresses, *(each.output.split("\n\n")[:-1] for each in (found, expected)),
                strict=True)
    assert [(hex(address), ours, theirs) for address, ours, theirs in pairs
            if ours != theirs][:1] == []
    return found
