"""Chrome DevTools' own engine, as the oracle of heap snapshots.

The first use installs the pinned npm packages under the build directory and bundles the engine.
A missing program, a failed install and a snapshot that the engine refuses all raise `Refused`.
"""
import fcntl
import hashlib
import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any, List, Optional, Sequence, Union

HERE = Path(__file__).resolve().parent
MANIFESTS = [HERE / "package.json", HERE / "package-lock.json"]
BUNDLER = HERE / "bundle.cjs"
NO_DISTANCE = -5  # DevTools' distance for a node that only weak references reach

Command = Sequence[Union[str, Path]]


class Refused(Exception):
    """DevTools' engine could not be built, or did not load a snapshot."""


def _run(command: Command, directory: Optional[str] = None) -> str:
    if not shutil.which(command[0]):
        raise Refused(f"{command[0]} is missing: scripts/ensure-packages test")
    result = subprocess.run(command, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True,
                            encoding="utf-8", timeout=900)
    if result.returncode:
        raise Refused(f"{' '.join(map(str, command))} failed:\n{result.stderr[-4000:]}")
    return result.stdout


def engine(build: Path) -> Path:
    """The bundle, which is made once for each version of the files that it comes from."""
    recipe = hashlib.sha256(b"".join(path.read_bytes() for path in [*MANIFESTS, BUNDLER]))
    bundle = build.resolve() / "devtools" / f"engine-{recipe.hexdigest()[:16]}.mjs"
    bundle.parent.mkdir(parents=True, exist_ok=True)
    with open(bundle.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not bundle.exists():
            with tempfile.TemporaryDirectory(dir=bundle.parent) as directory:
                for manifest in MANIFESTS:
                    shutil.copy(manifest, directory)
                _run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"], directory)
                _run(["node", BUNDLER], directory)
                Path(directory, "engine.mjs").rename(bundle)
    return bundle


def command(build: Path, mode: str, *snapshots: Path) -> List[str]:
    """What `analyse` runs. A benchmark times this with the mode "summary"."""
    return ["node", "--max-old-space-size=16384", str(HERE / "analyse.mjs"), str(engine(build)),
            mode, *map(str, snapshots)]


def analyse(build: Path, mode: str, *snapshots: Path) -> Any:
    """What the engine finds. Each of the first three modes adds to the one before it.

    summary  "nodes", "edges", "total_size", "warnings" and "classes". A class has "key", "name",
             "count", "shallow_size", "retained_size" and "distance".
    nodes    Lists in the file's order of nodes: "ids", "self_sizes", "dominators" (places in that
             order), "retained_sizes" and "distances".
    edges    Likewise "types", "names", "class_names" and "references": [type, name, place] each.
    diff     Takes two snapshots, and gives a list of classes with "key", "name", "added_count",
             "removed_count", "added_size" and "removed_size".
    """
    return json.loads(_run(command(build, mode, *snapshots)))
