"""Writes inputs with jump tables for derive_code.c. Usage: derive_seeds.py FOLDER"""
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent))
from tests.derive import switches  # noqa: E402

HEAD = 22  # the bytes before the code, which is at 0x1000


def main(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as directory:
        for seed, form in enumerate(switches.FORMS.values()):
            text = switches.Writer("seed", seed, [form], switches.LAYOUTS).function()
            subprocess.run(["as", "-o", "code.o"], cwd=directory, check=True, text=True,
                           input=f".intel_syntax noprefix\nindices:\n{text}\n")
            subprocess.run(["ld", "-Ttext=0x1000", "-e0x1000", "--oformat=binary", "code.o"],
                           cwd=directory, check=True)
            head = bytes([seed % 8]).ljust(HEAD, b"\0")
            (folder / f"switch{seed}").write_bytes(head + Path(directory, "a.out").read_bytes())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
