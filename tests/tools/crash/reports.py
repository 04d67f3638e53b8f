"""Running `jitlamp crash`."""
import json
import subprocess

from support import BUILD, JITLAMP, run

HOST = BUILD / "tests/tools/crash/crash_host"
CHAIN_HOST = BUILD / "tests/debugger/host"
PLAIN_HOST = BUILD / "tests/debugger/host_plain"


def report(program, core, *options, status=0):
    result = subprocess.run([JITLAMP, "crash", "--json", program, core, *options], timeout=120,
                            capture_output=True)
    assert result.returncode == status, (result.stdout + result.stderr).decode()
    return json.loads(result.stdout)


def text(program, core, *options, status=0):
    return run(JITLAMP, "crash", program, core, *options, status=status)


def names(thread):
    """The functions out to main."""
    found = [frame["function"] for frame in thread["frames"]]
    return found[:found.index("main") + 1] if "main" in found else found
