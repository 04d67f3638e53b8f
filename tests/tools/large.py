"""Programs that are large enough to be mapped, and ways to meddle with their reader."""
import functools
import random
import subprocess
import tempfile
from pathlib import Path

from support import run
from tools import handmade
from tools.handmade import BASE

COUNT = 6000
ADDRESSES = range(BASE, BASE + COUNT)
LARGE_SECTIONS = ["debug_info", "debug_line", "debug_str"]
SCRATCH = tempfile.TemporaryDirectory()


@functools.lru_cache(maxsize=None)
def program(compression="none", prefix="f"):
    """Each address has a unit, and a function whose name is in .debug_str. Each of LARGE_SECTIONS
    is past the size from which a section is cached, and the first takes several writes."""
    path = Path(SCRATCH.name, f"{prefix}-{compression}")
    if compression != "none":
        run("objcopy", f"--compress-debug-sections={compression}", program("none", prefix), path)
        return path
    chance = random.Random(1)
    return handmade.assemble(path, COUNT, "".join(
        f'.section .debug_str\nname{at}: .asciz "{prefix}{at}_{chance.randbytes(40).hex()}"\n'
        f".section .debug_ranges\nranges{at}: .quad 0, 1, 0, 0\n" +
        handmade.unit(at, 1, handmade.scattered(f"ranges{at}", f"name{at}") +
                      ".byte 4\n.fill 1100, 1, 'x'\n.byte 0\n", handmade.row(BASE + at, at))
        for at in range(COUNT)))


@functools.lru_cache(maxsize=None)
def interposer():
    path = Path(SCRATCH.name, "interposer.so")
    run("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", Path(__file__).with_name("interposer.c"),
        "-o", path)
    return path


def meddling(**settings):
    """The environment for the settings that interposer.c describes."""
    return {"LD_PRELOAD": str(interposer()), **{key: str(each) for key, each in settings.items()}}


class Server(subprocess.Popen):
    """A reader whose input stays open, as under perf."""

    def __init__(self, *command, **options):
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                         stderr=subprocess.PIPE, text=True, **options)

    def ask(self, request, lines=2):
        print(request, file=self.stdin, flush=True)
        return "".join(self.stdout.readline() for _ in range(lines))
