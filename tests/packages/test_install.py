"""`make install`, `make deb` and `make portable`. The sources and the build are gone before
anything is tried."""
import re
import shutil
import sys

import pytest

from manual.pages import PAGES, blocks, dead_links
from packages.drive import (SHORTEST, STRICT, build_project, check_main_job, copy_examples,
                            copy_sources, make, needed_by, pkg_config, reuse_objects)
from support import BUILD, ROOT, run

HEADERS = sorted(path.name for path in (ROOT / "include/jitlamp").iterdir())
PYTHON_PACKAGE = "share/jitlamp/jitlamp-python.tar.gz"
FOR_DEBUGGERS = ["__jit_debug_descriptor", "__jit_debug_register_code", "jitlamp_debugger_hook",
                 "jitlamp_debugger_state"]


def install_without_lua(source, prefix):
    """The build is shown headers of no known version, and then made to forget them."""
    headers = source / "other_lua"
    headers.mkdir()
    for name in ("lua.h", "luajit.h"):
        (headers / name).touch()
    run("cmake", source / "build", f"-DJITLAMP_INCLUDE_luajit={headers}",
        f"-DJITLAMP_INCLUDE_lua54={headers}")
    output = make(source, "--no-print-directory", "install", f"PREFIX={prefix}")
    run("cmake", source / "build", "-UJITLAMP_INCLUDE_lua*")
    return output


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    top = tmp_path_factory.mktemp("packages")
    source = copy_sources(top / "source")
    reuse_objects(source)
    (top / "whole.log").write_text(make(source, "install", f"PREFIX={top}/in place"))
    make(source, "install", "PREFIX=/opt/jitlamp", f"DESTDIR={top}/stage")
    (top / "stage/opt/jitlamp").rename(top / "moved with a space")
    (top / "portable.log").write_text(make(source, "portable"))
    (source / "build/portable/jitlamp").rename(top / "portable")
    (top / "without Lua.log").write_text(install_without_lua(source, top / "without Lua"))
    make(source, "deb")
    package, = source.glob("build/*.deb")
    package.rename(top / "jitlamp.deb")
    shutil.rmtree(source)
    run("dpkg-deb", "--extract", top / "jitlamp.deb", top / "deb")
    return top


@pytest.fixture(params=["in place", "moved with a space", "deb/usr"])
def prefix(request, top):
    return top / request.param


@pytest.fixture
def libraries(prefix):
    found, = prefix.glob("lib/**/libjitlamp.so")
    return found.parent


def test_everything_is_there(prefix, libraries):
    assert (libraries == prefix / "lib") == (prefix.name != "usr")
    for name in ["libjitlamp.a", "libjitlamp.so.1", "libjitlamp-derive.so", "libjitlamp-tools.so",
                 "lua/5.1/jitlamp.so", "lua/5.4/jitlamp.so"]:
        assert (libraries / name).is_file(), name
    assert sorted(path.name for path in (prefix / "include/jitlamp").iterdir()) == HEADERS
    [version] = pkg_config(libraries, "--modversion")
    assert run(prefix / "bin/jitlamp", "--version") == f"jitlamp {version}\n"


def test_completion_is_where_the_shells_look(prefix):
    folder = "vendor-completions" if prefix.name == "usr" else "site-functions"
    assert f"/share/zsh/{folder}\n" in run("zsh", "-fc", "print -l $fpath")
    for shell, path in (("bash", "bash-completion/completions/jitlamp"),
                        ("zsh", f"zsh/{folder}/_jitlamp")):
        script = run(prefix / "bin/jitlamp", "completion", shell)
        assert (prefix / "share" / path).read_text() == script


def test_install_ends_with_what_it_left_out(top):
    python, luajit, lua54 = (top / "without Lua.log").read_text().splitlines()[-3:]
    assert not (top / "without Lua/lib/lua").exists()
    assert re.search("Left out: .* LuaJIT, .*apt-get install libluajit-5.1-dev$", luajit)
    assert re.search("Left out: .* Lua 5.4, .*apt-get install liblua5.4-dev$", lua54)
    assert "Left out: the Python module" in python
    assert python.endswith(f"pip install {top}/without Lua/{PYTHON_PACKAGE}")
    assert (top / "whole.log").read_text().count("Left out") == 1


def test_pip_installs_the_python_module_from_the_deb(top, tmp_path):
    """Optimising would take most of the time, and tests/adapters covers that."""
    (tmp_path / "cc").write_text('exec cc "$@" -O0 -g0 -fno-lto')
    run(sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation",
        "--no-cache-dir", "--target", tmp_path, top / "deb/usr" / PYTHON_PACKAGE,
        env={"CC": f"sh {tmp_path}/cc"}, timeout=600)
    run(sys.executable, "-c", "import jitlamp; jitlamp.heap_snapshot('heap')", cwd=tmp_path)
    assert "dict" in run(top / "deb/usr/bin/jitlamp", "heap", "summary", tmp_path / "heap")


def test_the_portable_command_needs_the_glibc_that_the_manual_names(top):
    oldest = re.search(r"needs (glibc \S+ or later)", (top / "portable.log").read_text())[1]
    assert oldest in PAGES["installing"]
    check_main_job(BUILD / "examples/shortest", top / "portable")


def test_the_debs_command_does_the_main_jobs(top, tmp_path):
    copy_examples(tmp_path)
    output = run(ROOT / "scripts/main-jobs", top / "deb/usr/bin/jitlamp", cwd=tmp_path)
    assert output.endswith("The main jobs work.\n")


def test_the_manuals_links_lead_somewhere(prefix):
    assert [link for page in PAGES for link in dead_links(prefix / "share/doc/jitlamp", page)] == []


def test_nothing_is_staged_outside_the_prefix(top):
    assert [path.name for path in (top / "stage").rglob("*")] == ["opt"]


@pytest.mark.parametrize("is_static", [False, True], ids=["shared", "static"])
def test_the_main_job_through_pkg_config(prefix, libraries, is_static, tmp_path):
    host = tmp_path / "host"
    if is_static:
        flags = ["-Wl,-Bstatic", *pkg_config(libraries, "--static", "--libs"), "-Wl,-Bdynamic"]
    else:
        flags = [*pkg_config(libraries, "--libs"), f"-Wl,-rpath,{libraries}"]
    run("cc", "-s", "-o", host, SHORTEST, *pkg_config(libraries, "--cflags"), *flags)
    assert ("libjitlamp.so.1" in needed_by(host)) != is_static
    # The host is stripped, so these are all that a debugger has.
    exported = run("nm", "-D", "--defined-only", host)
    assert [name in exported for name in FOR_DEBUGGERS] == 4 * [is_static]
    check_main_job(host)
    check_main_job(host, prefix / "bin/jitlamp")


def test_the_main_job_through_find_package(prefix, tmp_path):
    build = build_project(tmp_path, blocks("cmake")["installing-1"] + """
        target_link_options(vm PRIVATE -s)
        add_executable(shared vm.c)
        target_link_libraries(shared jitlamp::jitlamp jitlamp::derive jitlamp::tools)
    """, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert needed_by(build / "vm") == {"libc.so.6"}
    for host in ("vm", "shared"):
        check_main_job(build / host, prefix / "bin/jitlamp")


def test_the_other_libraries_and_the_drop_ins_work(prefix, libraries, tmp_path):
    profiler = tmp_path / "profiler"
    run("cc", "-xc", "-g", "-o", profiler, "-", f"-Wl,-rpath,{libraries}", "-Wl,--no-as-needed",
        *pkg_config(libraries, "--cflags", "--libs", "jitlamp-derive", package="jitlamp-tools"),
        input=blocks("c")["symbolizing-1"])
    address = re.search(r"(\w+) T main", run("nm", profiler))[1]
    assert re.fullmatch(r"main .*<stdin>:\d+\n", run(profiler, profiler, address))
    for name in ("addr2line", "llvm-symbolizer"):
        assert run(prefix / "libexec/jitlamp" / name, "-fe", profiler,
                   f"0x{address}").startswith("main\n")


@pytest.mark.parametrize("compiler", ["gcc -xc -std=c99", "g++ -xc++ -std=c++11",
                                      "clang-19 -xc -std=c99", "clang-19 -xc++ -std=c++20"])
def test_each_header_stands_alone_and_has_c_linkage(top, compiler, tmp_path):
    libraries = top / "in place/lib"
    flags = pkg_config(libraries, "--cflags", "--libs", "jitlamp-derive", package="jitlamp-tools")
    for header in (name for name in HEADERS if not name.startswith("trace_")):
        text = (ROOT / "include/jitlamp" / header).read_text()
        functions = re.findall(r"(?m)^JITLAMP_API [^(]*?(\w+)\(", text)
        uses = "".join(f"void (*use_{name})(void) = (void (*)(void)){name};" for name in functions)
        run(*compiler.split(), *STRICT, "-o", tmp_path / "host", "-", *flags,
            input=f"#include <jitlamp/{header}>\n{uses} int main(void) {{ return 0; }}\n")


def test_the_man_page_has_every_option_and_no_warning(top):
    prefix = top / "moved with a space"
    page = prefix / "share/man/man1/jitlamp.1"
    assert run("groff", "-man", "-Tutf8", "-ww", "-z", page) == ""
    text = run("groff", "-man", "-Tascii", "-P-cbou", "-rLL=200n", page)
    for command in (["symbolize"], ["trace", "record"], ["heap", "shrink"], ["crash"]):
        help_text = run(prefix / "bin/jitlamp", *command, "--help")
        assert help_text.splitlines()[0].removeprefix("Usage: ") in text
        assert set(re.findall(r"--[\w-]+", help_text)) <= set(re.findall(r"--[\w-]+", text))


def test_the_deb_depends_on_what_its_files_need_and_on_gdb_alone_besides(top):
    files = [path for path in (top / "deb").rglob("*")
             if path.is_file() and path.read_bytes().startswith(b"\x7fELF")]
    loaded_on_demand = {"libgcc_s.so.1", "libarchive.so.13"}
    needed = set().union(*map(needed_by, files)) | loaded_on_demand
    owners = {run("dpkg-query", "--search", f"*/lib/x86_64-linux-gnu/{name}").split(":")[0]
              for name in needed}
    depends = run("dpkg-deb", "--field", top / "jitlamp.deb", "Depends").split(", ")
    assert {each.split()[0] for each in depends} == owners | {"gdb"}


def test_the_debs_files_are_roots_and_nobody_else_may_write_them(top):
    rows = [row.split() for row in run("dpkg-deb", "-c", top / "jitlamp.deb").splitlines()]
    assert {row[1] for row in rows} == {"root/root"}
    assert {row[0] for row in rows} == {"drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--", "lrwxrwxrwx"}
