"""Builds the extension, with the snapshot writer from the same checkout linked into it."""
import platform
import re
import sys
import sysconfig
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_py import build_py

HERE = Path(__file__).resolve().parent
# The package that `make install` leaves has the library's sources beside this file.
ROOT = HERE if (HERE / "src").exists() else HERE.parent.parent
# In 3.11.0 a frame stays on its thread while it is cleared. 3.12.0 does not mark static strings.
FIRST_RELEASES = [(3, 11, 1, "final"), (3, 12, 1, "final"), (3, 13, 0, "final"),
                  (3, 14, 0, "final")]
UNKNOWN_BUILDS = {"Py_GIL_DISABLED": "free-threaded", "Py_DEBUG": "debug",
                  "Py_TRACE_REFS": "trace-refs"}
# The writer takes a few calls for each object and reference, and these inline them.
SPEED = ["-O3", "-flto", "-fno-semantic-interposition", "-fno-plt"]


def refuse_unknown_layout() -> None:
    builds = [name for flag, name in UNKNOWN_BUILDS.items() if sysconfig.get_config_var(flag)]
    builds += ["32-bit"] if sys.maxsize < 1 << 32 else []
    builds += [sys.platform] if sys.platform != "linux" else []
    version = tuple(sys.version_info)
    is_known = any(version[:2] == first[:2] and version >= first for first in FIRST_RELEASES)
    if builds or not is_known or platform.python_implementation() != "CPython":
        name = [*builds, platform.python_implementation(), platform.python_version()]
        sys.exit(f"jitlamp does not know the layout of {' '.join(name)}. It knows the default "
                 "64-bit builds of CPython 3.11 to 3.14, other than 3.11.0 and 3.12.0, on Linux.")


class BuildWithStartupFile(build_py):
    """Python reads a .pth file only beside the package, where no setting of setuptools puts one."""

    def run(self) -> None:
        super().run()
        self.copy_file(str(HERE / "jitlamp.pth"), self.build_lib)


def sources_in(*directories: Path) -> "list[str]":
    return sorted(str(path) for directory in directories for path in directory.glob("*.c"))


refuse_unknown_layout()
if not (ROOT / "include/jitlamp/heap.h").exists():
    sys.exit("jitlamp's Python package builds only inside a whole checkout, from a git URL, or "
             "from the installed share/jitlamp/jitlamp-python.tar.gz.")

setup(
    version=re.findall(r'JITLAMP_VERSION "(.*)"', (ROOT / "include/jitlamp/base.h").read_text())[0],
    # What is left in build/ may be for another release of the same version.
    options={"build_ext": {"force": True}},
    cmdclass={"build_py": BuildWithStartupFile},
    ext_modules=[Extension(
        "jitlamp._heap",
        sources=sources_in(HERE / "native", ROOT / "src/base", ROOT / "src/runtime/heap"),
        include_dirs=[str(ROOT / "include"), str(ROOT / "src")],
        define_macros=[("_GNU_SOURCE", "1"), ("NDEBUG", "1")],
        extra_compile_args=["-std=gnu11", "-fvisibility=hidden", *SPEED],
        extra_link_args=[f"-Wl,--version-script={HERE / 'native/exports.map'}", *SPEED])])
