"""The matrix of compilers, DWARF versions, linkers and packagings.

A case is built on first use and kept in the build directory, where every test file shares it, so
copy a file before changing it. `make test` runs QUICK, and `make test-rest` runs REST."""
import fcntl
import hashlib
import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable

from support import BUILD, run
from tools import languages
from tools.sample import Recipe

HERE = Path(__file__).parent
EDITION = hashlib.sha256(b"".join(
    (HERE / name).read_bytes() for name in ("matrix.py", "sample.py", "languages.py"))).hexdigest()


@dataclass(frozen=True)
class Case:
    name: str
    build: Callable[[Path], Path]  # leaves "program" in the directory
    is_sample: bool = True  # made from sample.SOURCES

    def __str__(self):
        return self.name

    @property
    def program(self):
        """Its directory holds the sources too."""
        directory = BUILD / "tests/tools/matrix" / self.name
        directory.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{directory}.edition", "a+") as edition:
            fcntl.flock(edition, fcntl.LOCK_EX)
            edition.seek(0)
            if edition.read() != EDITION:
                edition.truncate(0)
                shutil.rmtree(directory, ignore_errors=True)
                directory.mkdir()
                self.build(directory)
                edition.write(EDITION)
        return directory / "program"

    @property
    def unpackaged(self):
        """The same code at the same addresses, in a form that LLVM reads whole."""
        plain = self.program.with_name("plain")
        return plain if plain.exists() else self.program


def sample(name, compiler, flags="", link="", then=None):
    def build(directory):
        recipe = Recipe(compiler, flags, link)
        recipe.build(directory)
        if then:
            then(directory, recipe)
    return Case(name, build)


def commands(*lines):
    def package(directory, recipe):
        for line in lines:
            run(*line.split(), cwd=directory)
    return package


def dwz(flags):
    return commands("cp program plain", "cp program sibling",
                    f"dwz {flags} -m common.debug program sibling")


def split(packer=None):
    """LLVM loses inlined calls in some split units, so the oracle is a build that is not split."""
    def package(directory, recipe):
        parts = sorted(directory.glob("*.dwo"))
        replace(recipe, flags=recipe.flags.replace(SPLIT, "")).build(directory, "plain")
        if packer:
            run(packer, "-o", "program.dwp", *parts, cwd=directory)
            for path in parts:
                path.unlink()
    return package


def collected(directory, recipe):
    """bfd and gold leave dropped code's debug info at address 0, and LLVM lets it cover real code.
    So the oracle is a build in which the large dropped function was never compiled."""
    replace(recipe, flags=f"{recipe.flags} -DNOTHING_UNUSED").build(directory, "plain")


def relocated(directory, recipe):
    """LLVM mixes up the sections of an object, so it checks them linked, each under its name."""
    (directory / "script").write_text("SECTIONS { . = 0x10000; }")
    run("ld.lld-19", "-T", "script", "-e", "main", "-o", "plain", "program", cwd=directory)


def compressed(method):
    return commands("cp program plain", f"objcopy --compress-debug-sections={method} program")


CLANG = "clang-19"
LLD = "-fuse-ld=lld -B/usr/lib/llvm-19/bin"
GOLD = "-fuse-ld=gold"
BARE = "-nostdlib -static -Wl,-e,main"
SECTIONS = "-ffunction-sections -fdata-sections"
TYPES = "-fdebug-types-section"
SPLIT = "-gsplit-dwarf"
DEBUGLINK = commands("cp program plain", "objcopy --only-keep-debug program program.debug",
                     "objcopy --strip-all --add-gnu-debuglink=program.debug program")

QUICK = [
    sample("gcc", "gcc"),
    sample("clang", CLANG),
    sample("gcc-2", "gcc", "-gdwarf-2 -gstrict-dwarf"),
    sample("gcc-3", "gcc", "-gdwarf-3"),
    sample("clang-4", CLANG, "-gdwarf-4"),
    sample("gcc-dwarf64", "gcc", "-gdwarf64"),
    sample("gcc-i386", "gcc", "-m32", BARE),
    sample("clang-shared", CLANG, "-fPIC", "-shared"),
    sample("gcc-relocatable", "gcc", "", "-r", relocated),
    sample("gcc-4-types", "gcc", f"-gdwarf-4 {TYPES}"),
    sample("clang-types", CLANG, TYPES),
    sample("gcc-dwo", "gcc", SPLIT, then=split()),
    sample("clang-dwp", CLANG, f"{SPLIT} {TYPES}", then=split("llvm-dwp-19")),
    sample("gcc-4-dwp", "gcc", f"-gdwarf-4 {SPLIT}", then=split("dwp")),
    sample("gcc-dwz-alternate", "gcc", then=dwz("")),
    sample("gcc-lto", "gcc", "-flto"),
    sample("clang-lto", CLANG, "-flto", LLD),
    sample("gcc-zlib", "gcc", then=compressed("zlib")),
    sample("clang-lld-zstd", CLANG, "", f"{LLD} -Wl,--compress-debug-sections=zstd"),
    sample("gcc-debuglink", "gcc", then=DEBUGLINK),
    sample("gcc-bfd-gc", "gcc", SECTIONS, "-Wl,--gc-sections", collected),
    sample("clang-lld-icf", CLANG, SECTIONS, f"{LLD} -Wl,--gc-sections,--icf=all"),
    sample("gcc-gold-icf", "gcc", SECTIONS, f"{GOLD} -Wl,--gc-sections,--icf=all", collected),
    Case("assembly", languages.assembly("gcc"), False),
    Case("rust", languages.rust("-Cprefer-dynamic"), False),
]

REST = [
    *(sample(f"{name}-{version}-{level}", compiler, f"-gdwarf-{version} -{level}")
      for name, compiler in (("gcc", "gcc"), ("clang", CLANG))
      for version in (2, 3, 4, 5) for level in ("O0", "O3")),
    *(sample(f"{name}-{version}-{linker}-gc", compiler, f"-gdwarf-{version} {SECTIONS}",
             f"{link} -Wl,--gc-sections", None if linker == "lld" else collected)
      for name, compiler in (("gcc", "gcc"), ("clang", CLANG)) for version in (4, 5)
      for linker, link in (("bfd", ""), ("gold", GOLD), ("lld", LLD))),
    *(sample(f"{name}-{version}-{kind}", compiler, f"-gdwarf-{version} {flags}", link, then)
      for name, compiler in (("gcc", "gcc"), ("clang", CLANG)) for version in (4, 5)
      for kind, flags, link, then in (
          ("dwarf64", "-gdwarf64", "", None),
          ("dwarf64-dwo", f"-gdwarf64 {SPLIT}", "", split()),
          ("i386", "-m32", BARE, None),
          ("i386-relocatable", "-m32", "-r", relocated),
          ("shared", "-fPIC", "-shared", None),
          ("fixed", "-fno-pie", "-no-pie", None),
          ("relocatable-types", f"{TYPES} -gz", "-r", relocated),
          ("types-dwo", f"{TYPES} {SPLIT} {SECTIONS}", "", split()),
          ("lines-only", "-g1", "", None))),
    # llvm-dwp 19 never ends on gcc's DWARF 5, and binutils' dwp does not know DWARF 5.
    sample("gcc-4-llvm-dwp", "gcc", f"-gdwarf-4 {SPLIT}", then=split("llvm-dwp-19")),
    sample("clang-4-llvm-dwp", CLANG, f"-gdwarf-4 {SPLIT}", then=split("llvm-dwp-19")),
    sample("gcc-types", "gcc", TYPES),
    sample("gcc-4-types-dwp", "gcc", f"-gdwarf-4 {TYPES} {SPLIT}", then=split("dwp")),
    sample("gcc-dwz", "gcc", then=commands("cp program plain", "dwz program")),
    sample("gcc-4-dwz-alternate", "gcc", "-gdwarf-4", then=dwz("")),
    sample("gcc-dwz-supplementary", "gcc", then=dwz("--dwarf-5")),
    sample("gcc-lto-dwz", "gcc", "-flto -flto-partition=max", then=dwz("")),
    sample("gcc-macros", "gcc", "-g3"),
    sample("gcc-own-lines", "gcc", "-gno-as-loc-support"),
    sample("gcc-relative", "gcc", "-fdebug-prefix-map=/=./"),
    sample("gcc-zlib-gnu", "gcc", then=compressed("zlib-gnu")),
    sample("gcc-zstd", "gcc", then=compressed("zstd")),
    sample("gcc-i386-zlib", "gcc", "-m32", BARE, compressed("zlib")),
    sample("gcc-lld-icf", "gcc", SECTIONS, f"{LLD} -Wl,--icf=all"),
    sample("clang-aarch64", CLANG, "--target=aarch64-linux-gnu", f"{LLD} {BARE}"),
    sample("clang-aarch64-relocatable", CLANG, "--target=aarch64-linux-gnu", f"{LLD} -r",
           relocated),
    sample("clang-big-endian", CLANG, "--target=aarch64_be-linux-gnu", f"{LLD} {BARE}"),
    sample("clang-thin-lto", CLANG, "-flto=thin", LLD),
    sample("clang-aranges", CLANG, "-gdwarf-aranges"),
    sample("clang-block-sections", CLANG, "-fbasic-block-sections=all", LLD),
    sample("clang-profiling", CLANG, "-fdebug-info-for-profiling"),
    sample("clang-split-inlining", CLANG, f"{SPLIT} -fsplit-dwarf-inlining", then=split()),
    sample("clang-split-single", CLANG, f"{SPLIT}=single"),
    Case("assembly-clang", languages.assembly(CLANG), False),
    Case("assembly-2", languages.assembly("gcc -gdwarf-2"), False),
    Case("ada", languages.ada(), False),
    Case("fortran", languages.fortran(), False),
    Case("rust-v0", languages.rust("-Csymbol-mangling-version=v0"), False),
    Case("pascal-2", languages.pascal("-gw2"), False),
    Case("pascal-3", languages.pascal("-gw3"), False),
    Case("go", languages.go(), False),
]

EXTENT = os.environ.get("JITLAMP_MATRIX", "quick")
CASES = {"quick": QUICK, "rest": REST}[EXTENT]
BY_NAME = {case.name: case for case in QUICK + REST}
assert len(BY_NAME) == len(QUICK + REST)


def program(name):
    return BY_NAME[name].program
