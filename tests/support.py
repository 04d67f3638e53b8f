"""What every Python test needs: where things are, and a way to run programs."""
import functools
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("JITLAMP_BUILD", ROOT / "build")).resolve()
JITLAMP = BUILD / "jitlamp"
# No test may touch the user's own cache, not even in a fixture that outlives one test.
os.environ["XDG_CACHE_HOME"] = str(BUILD / "cache")


def run(*command, status=0, env=None, **options):
    """Returns a program's output and errors as one text. `status` may be None for any."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run(
        [str(part) for part in command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        encoding="utf-8", errors="surrogateescape", timeout=options.pop("timeout", 120),
        env={**os.environ, "DEBUGINFOD_URLS": "", "LC_ALL": "C.UTF-8", **(env or {})}, **options)
    assert status is None or result.returncode == status, result.stdout
    return result.stdout


@functools.lru_cache(maxsize=None)
def from_conda(*packages):
    """The folder that has conda-forge's build of these, as in from_conda("gdb=18") / "bin"."""
    return Path(subprocess.check_output([ROOT / "scripts" / "conda-prefix", BUILD, *packages],
                                        text=True).strip())
