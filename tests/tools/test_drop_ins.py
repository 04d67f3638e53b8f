"""perf, pprof and AddressSanitizer print with the drop-ins what they print with the stock tools."""
import json
import re

import pytest

from support import run
from tools import elf, matrix, profiles, sample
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


def test_asan_symbolize_gives_the_same_report(faulty):
    raw = run(faulty, "heap", status=1, env={"ASAN_OPTIONS": "symbolize=0"})
    ours, stock = (run("/usr/bin/python3", "/usr/bin/asan_symbolize-19", "-d", input=raw,
                       env={"LLVM_SYMBOLIZER_PATH": str(tool)})
                   for tool in (LLVM_SYMBOLIZER, "/usr/bin/llvm-symbolizer-19"))
    assert ours == stock and "store::visit(int*, int)" in ours


def test_gperftools_pprof_gives_the_same_report(tmp_path):
    program = matrix.program("gcc")
    main = elf.symbol(program, "main")
    profile = profiles.write(tmp_path / "cpu.prof", program,
                             range(main.address, main.address + main.size))
    witness(tmp_path, ADDR2LINE)
    ours, stock = (sorted(line.split(None, 3)[3] for line in ask(
        "google-pprof", f"--tools={folders}", "--text", "--lines", program,
        profile).output.splitlines()[1:]) for folders in (f"{tmp_path}/,/usr/bin/", "/usr/bin/"))
    assert (tmp_path / "addr2line.ran").exists()
    assert ours == stock and any("main " in line and ".c:" in line for line in ours)


@pytest.mark.parametrize("flags, lines", [
    pytest.param("-a -i -f -e", ", {:016x} ,", id="perf 6.5"),
    pytest.param("-aif -e", "{:x} ffffffffffffffff", id="pprof"),
    pytest.param("--functions --pretty-print --inlines --addresses --exe", "{:#x} ,",
                 id="faddr2line"),
    pytest.param("-Cfpe", "{:#018x}", id="Boost.Stacktrace"),
    pytest.param("--demangle=gnu-v3 -fe", "+{0:#x} {0:#x}: {0:x},", id="pasted from a log")])
def test_addr2line_answers_its_callers_as_gnu_does(flags, lines, tmp_path):
    path = matrix.program("gcc")
    text = lines.format(elf.symbol(path, "complain").address).replace(" ", "\n") + "\n"
    (tmp_path / "flags").write_text(flags)
    stock = ask("addr2line", *flags.split(), path, input=text)
    assert "complain" in stock.output
    assert ask(ADDR2LINE, *flags.split(), path, input=text) == stock
    assert ask(ADDR2LINE, f"@{tmp_path}/flags", path, input=text) == stock


@pytest.mark.parametrize("tool, flag", [
    (LLVM_SYMBOLIZER, "--filter-markup"), (LLVM_SYMBOLIZER, "--dwp=other.dwp"),
    (LLVM_SYMBOLIZER, "--print-source-context-lines=3"), (LLVM_SYMBOLIZER, "--skip-line-zero"),
    (LLVM_SYMBOLIZER, "--output-style=XML"), (ADDR2LINE, "--demangle=gnat")])
def test_an_option_that_cannot_be_honoured_is_refused(tool, flag):
    result = ask(tool, flag, "-e", matrix.program("gcc"), "0x1000", status=2)
    assert not result.output and any(word in result.errors for word in flag.split("="))


def both(*arguments, **options):
    ours = ask(LLVM_SYMBOLIZER, *arguments, **options).output
    assert ours == ask("llvm-symbolizer-19", *arguments, **options).output
    return ours


@pytest.mark.parametrize("flags", [
    "", "--demangle --inlines --default-arch=x86_64", "--no-demangle", "-a", "-p",
    "-a -p -s", "-apsCi", "--functions=none", "--functions=short", "-f=short",
    "-demangle=false", "--output-style=GNU", "--output-style=GNU -a -p", "--adjust-vma=0x10",
    "--output-style=GNU --no-inlines", "--functions=none -p", "-fa", "--verbose",
    "--verbose -p -a --output-style=GNU", "--output-style=JSON", "--output-style=JSON -p -s",
    "--output-style=JSON --functions=none", "--inlining -demangle=false --output-style=JSON",
    "--relativenames", "--verbose --relativenames --functions=short", "-s --relativenames",
    "--no-debuginfod --color --color=never --fallback-debug-path=/none --no-untag-addresses",
    "--functions=linkage --inlining --demangle --relative-address --dsym-hint=a.dSYM"])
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


@pytest.mark.parametrize("case", ["gcc", "clang", "clang-4", "clang-lto", "gcc-lto", "gcc-dwo",
                                  "gcc-dwz-alternate"])
def test_json_says_where_each_function_starts(case):
    built = matrix.BY_NAME[case]
    text = "".join(f"{address:#x}\n" for address in elf.code_addresses(built.program))
    ours, theirs = ([json.loads(line)["Symbol"] for line in ask(
        tool, "--output-style=JSON", "--no-demangle", "-s", "-e", path,
        input=text).output.splitlines()] for tool, path in (
            (LLVM_SYMBOLIZER, built.program), ("llvm-symbolizer-19", built.unpackaged)))
    pairs = [pair for pair in zip(ours, theirs) if pair[1][0]["Line"]]
    assert any(len(frames) > 1 and frames[0]["StartLine"] for frames, _ in pairs)
    sources = [name.rpartition("/")[2] for name in sample.SOURCES]
    for own, other in pairs:
        for mine, llvms in zip(own, other):
            # LLVM loses a file that is given as an implicit constant, as gcc does.
            if not llvms["StartFileName"] and mine["StartFileName"] in sources:
                llvms["StartFileName"] = mine["StartFileName"]
        assert own == other


def test_every_kind_of_request_has_llvms_json():
    path = matrix.program("clang-5-O0")
    main, table = (elf.symbol(path, name).address for name in ("main", "table"))
    requests = [f"{path} {main}", f"DATA {path} {table}", f"FRAME {path} {main + 8}",
                f"DATA {path} 0", f"FRAME {path} 0", f"{path} 0", f"{path} 0x1g", str(path)]
    assert '"FrameOffset":-' in both("--output-style=JSON", input="\n".join(requests) + "\n")
    assert len(json.loads(both("--output-style=JSON", *requests))) == len(requests)


def test_a_request_that_fails_says_why(tmp_path):
    absent, path = tmp_path / "absent", matrix.program("gcc")
    text = f"{absent} 0x10\n{path} main\n"
    first, second = map(json.loads, ask(LLVM_SYMBOLIZER, "--output-style=JSON",
                                        input=text).output.splitlines())
    assert "No such file" in first["Error"]["Message"] and first["Address"] == "0x10"
    assert "addresses alone" in second["Error"]["Message"]
    plain = ask(LLVM_SYMBOLIZER, input=text)
    assert plain.output == "??\n??:0:0\n\n" * 2 and len(plain.errors.splitlines()) == 2
    assert "No such file" in ask(LLVM_SYMBOLIZER, "-e", absent, "0x10", status=2).errors


def test_options_come_from_the_environment_and_from_files(tmp_path):
    path = matrix.program("clang")
    (tmp_path / "flags").write_text(f"-e={path}\n--functions=linkage")
    answer = both(f"@{tmp_path}/flags", hex(elf.symbol(path, "main").address),
                  env={"LLVM_SYMBOLIZER_OPTS": "--relativenames  --functions=none"})
    assert re.match(r"main\n\w+\.c:", answer)


def test_a_file_is_found_by_its_build_id(tmp_path):
    path = matrix.program("gcc")
    build_id = elf.build_id(path)
    link = tmp_path / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    link.parent.mkdir(parents=True)
    link.symlink_to(path)
    address, where = hex(elf.symbol(path, "complain").address), f"--debug-file-directory={tmp_path}"
    assert "complain" in both(where, f"--build-id={build_id}", address)
    assert "complain" in both(where, "--output-style=JSON", f"BUILDID:{build_id} {address}")
    assert "no file has" in ask(LLVM_SYMBOLIZER, f"--build-id={build_id}", address, status=2).errors


def test_the_fallback_path_is_searched(tmp_path):
    built = matrix.program("gcc-debuglink")
    moved = tmp_path / "debug" / tmp_path.relative_to("/")
    moved.mkdir(parents=True)
    run("cp", built, tmp_path)
    run("cp", built.with_suffix(".debug"), moved)
    request = "-e", tmp_path / "program", hex(elf.symbol(built.with_name("plain"), "main").address)
    assert both(*request).startswith("??")
    assert both(f"--fallback-debug-path={tmp_path}/debug", *request).startswith("main\n")


def test_no_debuginfod_asks_no_server(tmp_path):
    """The server is a folder, as a file: URL makes it."""
    built = matrix.program("gcc-debuglink")
    build_id = elf.build_id(built)
    served = tmp_path / "server/buildid" / build_id
    served.mkdir(parents=True)
    run("cp", built.with_suffix(".debug"), served / "debuginfo")
    run("cp", built, tmp_path)
    request = "-e", tmp_path / "program", hex(elf.symbol(built.with_name("plain"), "main").address)
    server = {"DEBUGINFOD_URLS": f"file://{tmp_path}/server",
              "DEBUGINFOD_CACHE_PATH": str(tmp_path / "fetched")}
    assert ask(LLVM_SYMBOLIZER, "--no-debuginfod", *request, env=server).output.startswith("??")
    assert ask(LLVM_SYMBOLIZER, *request, env=server).output.startswith("main\n")
