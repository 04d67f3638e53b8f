"""The programs that the DWARF benchmarks read. They are made once, in the build directory."""
import re
import shutil
import subprocess
from pathlib import Path
from typing import Dict, List, NamedTuple

CEPH = Path("/usr/bin/ceph-osd")
FUNCTION = "OSD::handle_osd_map"
TYPE_UNITS = 50_000
SOURCE_FILES = 10


class Input(NamedTuple):
    label: str
    path: Path
    has_targets: bool  # the decompressed file has one in every row


def workplace(build: Path) -> Path:
    (build / "bench").mkdir(exist_ok=True)
    return build / "bench"


def cache(build: Path) -> Dict[str, str]:
    """The environment that keeps a run away from the user's own cache."""
    return {"XDG_CACHE_HOME": str(workplace(build) / "cache")}


def empty_cache(build: Path) -> None:
    shutil.rmtree(cache(build)["XDG_CACHE_HOME"], ignore_errors=True)


def readelf(flag: str) -> str:
    return subprocess.check_output(["readelf", flag, CEPH], text=True)


def shipped() -> Path:
    build_id, = re.findall(r"Build ID: (\w+)", readelf("-n"))
    return Path(f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")


def decompressed(build: Path) -> Path:
    path = workplace(build) / f"ceph-osd-{shipped().stem[:8]}"
    if not path.exists():
        subprocess.run(["objcopy", "--decompress-debug-sections", shipped(), f"{path}.part"],
                       check=True)
        Path(f"{path}.part").rename(path)
    return path


def both(build: Path) -> List[Input]:
    return [Input("decompressed", decompressed(build), True), Input("as shipped", shipped(), False)]


def code() -> range:
    numbers, = re.findall(r" \.text +\w+ +(\w+) \w+ (\w+)", readelf("-SW"))
    start, size = (int(number, 16) for number in numbers)
    return range(start, start + size)


def type_units(build: Path) -> Path:
    """Each type has one field, and one variable uses it."""
    path = workplace(build) / "type-units"
    if not path.exists():
        sources = [path.with_name(f"types_{part}.cpp") for part in range(SOURCE_FILES)]
        for part, source in enumerate(sources):
            source.write_text("".join(
                f"struct type_{number} {{ int field_{number}; }} object_{number};\n"
                for number in range(part, TYPE_UNITS, SOURCE_FILES))
                + ("" if part else "int main() {}\n"))
        subprocess.run(["clang++-19", "-gdwarf-5", "-fdebug-types-section", "-fuse-ld=lld",
                        *sources, "-o", path], check=True)
    return path
