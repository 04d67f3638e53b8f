"""Building the programs whose crashes and hangs have known causes."""
import json
import os
import subprocess
from pathlib import Path

from support import JITLAMP, run
from tools.crash.cores import ENVIRONMENT, kernel_core

HERE = Path(__file__).parent
# Most machines lack libc's debug info.
NO_DEBUG_FILES = ["--debug-file-directory", "/nonexistent"]


def builder(tmp_path_factory, source):
    """A function that builds the source once with each command."""
    built = {}

    def build(command):
        if command not in built:
            built[command] = tmp_path_factory.mktemp("built") / "program"
            run(*command.split(), HERE / source, "-o", built[command])
        return built[command]
    return build


def json_from(*arguments, statuses=(0, 1)):
    result = subprocess.run([JITLAMP, *map(str, arguments), "--json"], timeout=120,
                            capture_output=True, env={**os.environ, **ENVIRONMENT})
    assert result.returncode in statuses, (result.stdout + result.stderr).decode()
    return json.loads(result.stdout)


def read(program, core, *options):
    return json_from("crash", "--frames=8", program, core, *options)


def crash(command, directory, *options, dump=kernel_core, env=None, program=None):
    core = dump(command, directory, {"RUST_BACKTRACE": "0", **(env or {})})
    return read(program or command[0], core, *options)


def message(found, *members):
    return found["message"] and tuple(found["message"][member] for member in members)
