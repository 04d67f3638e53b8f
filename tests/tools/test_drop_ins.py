"""perf and AddressSanitizer print with the drop-ins what they print with the stock tools."""
import re

import pytest

from support import run
from tools import elf, matrix, sample
from tools.answers import ADDR2LINE, LLVM_SYMBOLIZER, ask, frames

BUSY = """\
static volatile unsigned sink;
static inline __attribute__((always_inline)) void leaf(unsigned step)
{
    sink = sink * 3 + step;
}
__attribute__((noinline)) void work(unsigned step)
{
    leaf(step);
    sink ^= 5;
}
int main(void)
{
    for (unsigned step = 0; step < 60000000; step++)
        work(step);
}
"""
FAULTY = """\
namespace store {
int table[4];
template <typename T> inline __attribute__((always_inline)) T read(volatile T *at) { return *at; }
__attribute__((noinline)) int visit(int *at, int offset) { return read(at + offset) + 1; }
}
int main(int, char **arguments)
{
    int local[4] = {}, *freed = new int[4];
    delete[] freed;
    char kind = *arguments[1];
    int *at = kind == 'h' ? freed : kind == 'g' ? store::table : local;
    return store::visit(at, kind == 'h' ? 0 : 4);
}
"""


@pytest.fixture(autouse=True)
def quiet(cache, monkeypatch):
    monkeypatch.delenv("JITLAMP_WARNINGS")


def witness(directory, tool):
    """Stands in for `tool`, and leaves a mark, so that a test knows which one was run."""
    path = directory / tool.name
    path.write_text(f'#!/bin/sh\n: >"$0.ran"\nexec "{tool}" "$@"\n')
    path.chmod(0o755)
    return path


def test_perf_reports_the_same_lines(tmp_path):
    (tmp_path / "busy.c").write_text(BUSY)
    run("gcc", "-g", "-O1", "busy.c", "-o", "busy", cwd=tmp_path)
    home = {"HOME": str(tmp_path)}
    run("perf", "record", "-e", "cpu-clock:u", "-F", "2000", "--call-graph=dwarf,512", "-o",
        "perf.data", "./busy", cwd=tmp_path, env=home)
    (tmp_path / "bin").mkdir()
    witness(tmp_path / "bin", ADDR2LINE)
    for flags, parts in (("--sort=srcline -g none", ["busy.c:4", "busy.c:9"]),
                         ("--sort=sym --inline -g caller,address", ["leaf busy.c:4 (inlined)"])):
        command = ["perf", "report", "-i", "perf.data", "--stdio", "--no-children", "--dsos=busy",
                   *flags.split()]
        stock = ask(*command, cwd=tmp_path, env=home)
        ours = ask(*command, cwd=tmp_path, env={**home, "PATH": f"{tmp_path}/bin:/usr/bin"})
        (tmp_path / "bin/addr2line.ran").unlink()
        # GNU misnames some of libc's frames.
        assert re.findall(r"[\w.% -]*busy.c.*", ours.output) == re.findall(
            r"[\w.% -]*busy.c.*", stock.output) and not ours.errors
        assert all(part in ours.output for part in parts), ours.output


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    directory = tmp_path_factory.mktemp("with a space")
    (directory / "faulty.cpp").write_text(FAULTY)
    run("clang++-19", "-g", "-O1", "-fsanitize=address", "faulty.cpp", "-o", "faulty",
        cwd=directory)
    return directory / "faulty"


def report(faulty, kind, symbolizer):
    text = run(faulty, kind, status=1, env={"ASAN_SYMBOLIZER_PATH": str(symbolizer),
                                            "ASAN_OPTIONS": "allow_addr2line=1"})
    return re.sub(r"==\d+==|(?<!\+)0x[0-9a-f]+", "", text.split("Shadow bytes")[0])


@pytest.mark.parametrize("kind", ["heap", "global", "stack"])
def test_address_sanitizer_gives_the_same_report(faulty, kind, tmp_path):
    ours = report(faulty, kind, witness(tmp_path, LLVM_SYMBOLIZER))
    assert (tmp_path / "llvm-symbolizer.ran").exists()
    assert ours == report(faulty, kind, "/usr/bin/llvm-symbolizer-19")
    assert f"in store::visit(int*, int) {faulty}.cpp:4:" in ours


def test_address_sanitizer_can_use_addr2line(faulty, tmp_path):
    """LLVM is the oracle, because GNU 2.40 loses clang's inlined call here."""
    def own_frames(text):
        return re.findall(r"#\d+  in .*faulty.cpp:\d+", text)
    ours = own_frames(report(faulty, "heap", witness(tmp_path, ADDR2LINE)))
    assert (tmp_path / "addr2line.ran").exists()
    assert ours == own_frames(report(faulty, "heap", "/usr/bin/llvm-symbolizer-19"))
    assert len(ours) == 5


def both(*arguments, **options):
    ours = ask(LLVM_SYMBOLIZER, *arguments, **options).output
    assert ours == ask("llvm-symbolizer-19", *arguments, **options).output
    return ours


@pytest.mark.parametrize("flags", [
    "", "--demangle --inlines --default-arch=x86_64", "--no-demangle", "-a", "-p",
    "-a -p -s", "-apsCi", "--functions=none", "--functions=short", "-f=short",
    "-demangle=false", "--output-style=GNU", "--output-style=GNU -a -p", "--adjust-vma=0x10",
    "--output-style=GNU --no-inlines", "--functions=none -p"])
def test_llvm_symbolizers_flags_give_its_layout(flags):
    path = matrix.program("clang")
    scale = elf.symbol(path, "_ZN8geometry6Circle5scaleEi")
    addresses = [*range(scale.address + 16, scale.address + scale.size), 0x20]
    assert "shapes.cpp" in both(f"--obj={path}", *flags.split(), *map(hex, addresses))


@pytest.mark.parametrize("flag", ["--no-inlines", "--inlining=false"])
def test_without_inlined_calls_the_name_fits_the_line(flag):
    """LLVM gives the innermost line the outermost name."""
    path = matrix.program("clang")
    addresses = elf.code_addresses(path)
    assert frames(path, addresses, flag) == {
        address: stack[:1] for address, stack in frames(path, addresses).items()}


def test_requests_may_name_any_file(tmp_path):
    paths = [matrix.program("gcc"), tmp_path / "absent", matrix.program("clang")]
    address = elf.symbol(paths[0], "complain").address
    spellings = ['CODE "{}" {:#x}', "'{}' {}", "{} {:#x}\r", "FILE:{} {:#x}"]
    text = "".join(each.format(path, address) + "\n" for each in spellings for path in paths)
    assert both(input=f"{text}nonsense\n\n{text}").count("complain\n") == 16


@pytest.mark.parametrize("case", ["clang", "clang-4", "gcc"])
def test_data_requests_agree_with_llvm(case):
    path = matrix.program(case)
    for name in ("table", "sink", "_ZN8geometry6Circle4madeE"):
        symbol = elf.symbol(path, name)
        text = f'DATA "{path}" {symbol.address + symbol.size - 1:#x}\n'
        ours, theirs = (ask(tool, input=text).output.split("\n")
                        for tool in (LLVM_SYMBOLIZER, "llvm-symbolizer-19"))
        assert ours[:2] == theirs[:2] and ours[3:] == theirs[3:]
        # LLVM finds the place of only some.
        assert theirs[2] in (ours[2], "??:?")
        assert name not in ("table", "sink") or ours[2] == sample.source_line(path.parent, name)


def test_frame_requests_agree_with_llvm():
    path = matrix.program("clang-5-O0")
    text = "".join(f'FRAME "{path}" {elf.symbol(path, name).address + 8:#x}\n'
                   for name in ("main", "first", "shapes", "_start"))
    ours = ask(LLVM_SYMBOLIZER, input=text).output
    # LLVM takes the parameters of a local class's methods for nameless locals.
    theirs = ask("llvm-symbolizer-19", input=text).output
    assert ours == re.sub(r"shapes\n\?\?\n.*\n.*\n", "", theirs)
    assert "main\npoint\n" in ours
