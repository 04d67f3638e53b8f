"""jitlamp's lldb extension. `jitlamp lldb` loads this file; so can `command script import`."""
from typing import Any

from jitlamp_debugger import in_lldb

# lldb finds callbacks by their names in this module.
StopHook = in_lldb.StopHook
load_command = in_lldb.load_command
on_breakpoint = in_lldb.on_breakpoint


def __lldb_init_module(debugger: Any, _internal: object) -> None:
    in_lldb.install(debugger, __name__)
