"""jitlamp's lldb extension. `jitlamp lldb` loads this file; so can `command script import`."""
from typing import Any

from jitlamp_debugger import in_lldb

# lldb finds callbacks by their names in this module.
StopHook = in_lldb.StopHook
on_report = in_lldb.on_report
on_step_return = in_lldb.on_step_return


def __lldb_init_module(debugger: Any, _internal: object) -> None:
    in_lldb.install(debugger, __name__)
