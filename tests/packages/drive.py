"""Packages are made from a copy of the sources, and checked by the main job."""
import json
import re
import shlex
import shutil
from pathlib import Path

from support import BUILD, ROOT, run

SOURCES = ["CMakeLists.txt", "LICENSE", "Makefile", "README.md", "CHANGELOG.md", "adapters",
           "cmake", "debugger", "docs", "examples", "include", "scripts", "src"]
SHORTEST = ROOT / "examples/shortest.c"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def copy_sources(directory):
    directory.mkdir()
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, directory / name,
                            ignore=shutil.ignore_patterns("build", "__pycache__"))
        else:
            shutil.copy(ROOT / name, directory)
    return directory


def copy_examples(directory):
    """Those that scripts/main-jobs works on."""
    for path in (BUILD / "examples/toy", BUILD / "examples/heap/leaky",
                 ROOT / "examples/toy/crash.toy"):
        shutil.copy(path, directory)


def make(directory, *arguments, env=None, **options):
    return run(shutil.which("make"), "-C", directory, *arguments, timeout=1000,
               env={"MAKEFLAGS": "", **(env or {})}, **options)


def objects_by_command(source, build):
    """A build's objects. Their commands lack what cannot change the code: where the sources are,
    and -Werror."""
    objects = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = [word for word in shlex.split(entry["command"]) if word != "-Werror"]
        command = tuple(re.sub(f"^(-I)?{re.escape(str(source))}/", r"\1", word) for word in words)
        objects[command] = Path(entry["directory"], words[words.index("-o") + 1])
    return objects


def reuse_objects(source):
    """Compiling a copy of the sources takes minutes. This configures it, and gives it each object
    that the tests' own build made with the same command. None of those holds a path."""
    make(source, "compile=true")
    made = objects_by_command(ROOT, BUILD)
    for command, path in objects_by_command(source, source / "build").items():
        if command in made:
            shutil.copy(made[command], path)


def pkg_config(libraries, *options, package="jitlamp"):
    return shlex.split(
        run("pkg-config", *options, package, env={"PKG_CONFIG_PATH": f"{libraries}/pkgconfig"}))


def build_project(directory, text, *options):
    """A host's own CMake project, whose vm.c is shortest.c. Returns its build directory."""
    (directory / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(host C)\n" + text)
    shutil.copy(SHORTEST, directory / "vm.c")
    run("cmake", "-S", directory, "-B", directory / "build", *options)
    run("cmake", "--build", directory / "build", "--parallel", 2, timeout=600)
    return directory / "build"


def needed_by(path):
    names = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", path))
    return {name for name in names if not name.startswith("ld-linux")}


def check_main_job(host, command=None, **options):
    """`host` is shortest.c. A pending breakpoint stops in it, under our command or stock gdb."""
    start = [command, "gdb"] if command else ["gdb", "-ex", "set breakpoint pending on"]
    output = run(*start, "-nx", "-batch", "-ex", "break answer", "-ex", "run", "-ex", "bt",
                 *(["-ex", "jitlamp status"] if command else []), host, **options)
    assert re.search(r"(?s)Breakpoint 1, .*#0 +answer \(\) at script\.js:42\n#1 ", output), output
    assert "SIGILL" not in output
