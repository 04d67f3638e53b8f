"""The two ways to take the embedded library as source."""
import re
import shutil

import pytest

from manual.pages import blocks
from packages.drive import SHORTEST, build_project, check_main_job, copy_sources, make, needed_by
from support import JITLAMP, ROOT, run
from tracing.drive import lines

SITES = """
#include "jitlamp.h"

int main(void)
{
    jitlamp_trace_start_from_env();
    JITLAMP_SPAN(vm, run, "%d", 7);
    return 0;
}
"""
LOADER = """
#include <dlfcn.h>

int main(void)
{
    void *plugin = dlopen(PLUGIN, RTLD_LAZY);
    return ((int (*)(void))dlsym(plugin, "main"))() || dlclose(plugin);
}
"""


def test_fetch_content_builds_the_library_with_only_libc(tmp_path):
    source = copy_sources(tmp_path / "source")
    git = ["git", "-C", source, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run(*git, *command)
    # This compiler sees no header or library but musl's, and CMake is shown none either.
    (tmp_path / "kernel").mkdir()
    for name in ("linux", "asm-generic", "x86_64-linux-gnu/asm"):
        (tmp_path / "kernel" / name.split("/")[-1]).symlink_to(f"/usr/include/{name}")
    build = build_project(
        tmp_path, blocks("cmake")["installing-2"].replace("URL", f"file://{source}"),
        "-DCMAKE_C_COMPILER=musl-gcc", f"-DCMAKE_C_FLAGS=-isystem {tmp_path}/kernel",
        f"-DCMAKE_FIND_ROOT_PATH={tmp_path}/kernel", "-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY",
        "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY")
    assert needed_by(build / "vm") == {"libc.so"}
    check_main_job(build / "vm")
    run("cmake", "--install", build, "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()


@pytest.fixture(scope="module")
def single(tmp_path_factory):
    build = tmp_path_factory.mktemp("build")
    make(ROOT, "single", f"BUILD={build}")
    assert sorted(path.name for path in (build / "single").iterdir()) == ["jitlamp.c", "jitlamp.h"]
    return build / "single"


@pytest.mark.parametrize("compiler", ["gcc -O1", "clang-19 -std=c11"])
def test_the_single_file_does_the_main_job_and_traces(single, compiler, tmp_path):
    shutil.copytree(single, tmp_path, dirs_exist_ok=True)
    compile_here = [*compiler.split(), "-Wall", "-Wextra", "-Werror"]
    run(*compile_here, "-fno-plt", "-c", "jitlamp.c", cwd=tmp_path, timeout=600)
    shortest = SHORTEST.read_text().replace("<jitlamp/jit.h>", '"jitlamp.h"')
    for name, text in (("shortest", "#define _DEFAULT_SOURCE\n" + shortest), ("sites", SITES)):
        run(*compile_here, "-o", name, "jitlamp.o", "-xc", "-", input=text, cwd=tmp_path)
    assert needed_by(tmp_path / "shortest") == {"libc.so.6"}
    check_main_job(tmp_path / "shortest")
    run(tmp_path / "sites", env={"JITLAMP_TRACE": "*", "JITLAMP_TRACE_FILE": f"{tmp_path}/trace"})
    assert lines(tmp_path / "trace") == ["> vm:run 7", "< vm:run"]


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_the_single_file_works_in_a_shared_object_with_no_other_flag(single, compiler, tmp_path):
    shutil.copytree(single, tmp_path, dirs_exist_ok=True)
    run(compiler, "-fPIC", "-c", "jitlamp.c", cwd=tmp_path, timeout=600)
    shortest = SHORTEST.read_text().replace("<jitlamp/jit.h>", '"jitlamp.h"')
    for name, text in (("shortest", shortest), ("sites", SITES)):
        plugin = tmp_path / f"{name}.so"
        assert run(compiler, "-shared", "-fPIC", "-o", plugin, "jitlamp.o", "-xc", "-", input=text,
                   cwd=tmp_path) == ""
        run(compiler, f'-DPLUGIN="{plugin}"', "-o", tmp_path / name, "-xc", "-", input=LOADER)
    public = re.findall(r"(?m)^ +(\w+);", (ROOT / "src/runtime/libjitlamp.map").read_text())
    exported = run("nm", "-D", "--defined-only", "--just-symbols", tmp_path / "shortest.so")
    assert set(exported.split()) == {"main", *public}
    check_main_job(tmp_path / "shortest")
    check_main_job(tmp_path / "shortest", JITLAMP)
    run(tmp_path / "sites", env={"JITLAMP_TRACE": "*", "JITLAMP_TRACE_FILE": f"{tmp_path}/trace"})
    assert lines(tmp_path / "trace") == ["> vm:run 7", "< vm:run"]


def test_the_single_header_is_cxx_too(single):
    run("g++", "-xc++", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-", input=SITES,
        cwd=single)
