"""Stores what this version promises, in a new folder that never changes afterwards.

Usage, after `make develop`: PYTHONPATH=tests python3 -m compatibility.record
"""
import json
import tempfile
from pathlib import Path

from compatibility.interface import LIBRARIES, whole_interface
from compatibility.stored import compile_host, contents, link_and_run
from support import BUILD, JITLAMP, ROOT, run

HERE = Path(__file__).parent


def main():
    release = HERE / run(JITLAMP, "--version").split()[1]
    release.mkdir()
    for library in LIBRARIES:
        run("abidw", "--headers-dir", ROOT / "include/jitlamp", "--drop-private-types",
            "--exported-interfaces-only", "--no-corpus-path", "--no-comp-dir-path", "--short-locs",
            "--no-elf-needed", "--type-id-style", "hash", "--out-file", release / f"{library}.abi",
            BUILD / f"{library}.so")
    with tempfile.TemporaryDirectory() as directory:
        lines = whole_interface(Path(directory))
    (release / "interface.txt").write_text("".join(f"{line}\n" for line in sorted(lines)))
    compile_host(release / "host.s")
    link_and_run(release / "host.s", release)
    (release / "contents.json").write_text(json.dumps(contents(release), indent=1) + "\n")


if __name__ == "__main__":
    main()
