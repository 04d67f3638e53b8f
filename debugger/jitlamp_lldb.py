"""jitlamp's lldb extension. `jitlamp lldb` loads this file; so can `command script import`."""
from typing import Any

from jitlamp_debugger.in_lldb import extension, stepping

# lldb finds callbacks by their names in this module.
StopHook = extension.StopHook
RestOfStep = stepping.RestOfStep
load_command = extension.load_command
on_breakpoint = extension.on_breakpoint


def __lldb_init_module(debugger: Any, _internal: object) -> None:
    extension.install(debugger, __name__)
