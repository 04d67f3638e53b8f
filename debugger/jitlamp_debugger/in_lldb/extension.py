"""What lldb calls: the stop hook, the breakpoint's callback and the command."""
import lldb

from ..elf import Damaged
from ..mirror import remove_files
from .access import run, say_once
from .breakpoints import BREAKPOINT_NAME, set_hook_breakpoint
from .session import session_of


class StopHook:
    def __init__(self, target: lldb.SBTarget, _arguments: object, _internal: object) -> None:
        pass

    def handle_stop(self, context: lldb.SBExecutionContext, _stream: lldb.SBStream) -> bool:
        try:
            session_of(context.GetTarget()).on_stop(context.GetThread())
        except (Damaged, OSError) as error:
            say_once(f"generated code may lack names: {error}")
        return True  # stay stopped


def on_breakpoint(frame: lldb.SBFrame, _location: lldb.SBBreakpointLocation,
                  _internal: object) -> bool:
    try:
        session_of(frame.GetThread().GetProcess().GetTarget()).on_breakpoint(frame)
    except (Damaged, OSError) as error:
        say_once(f"a breakpoint in generated code may be missed: {error}")
    return False  # run on


def load_command(debugger: lldb.SBDebugger, _arguments: str, result: lldb.SBCommandReturnObject,
                 _internal: object) -> None:
    """Load the host's generated code. Every stop does so, but attaching and opening a core do not;
    lldb then loads it by itself, unless it finds another JIT's list first."""
    target = debugger.GetSelectedTarget()
    try:
        if target.GetProcess().is_stopped:
            session_of(target).load_everything()
        else:
            result.SetError("there is no stopped process")
    except (Damaged, OSError) as error:
        result.SetError(str(error))


def install(debugger: lldb.SBDebugger, module_name: str) -> None:
    """In the dummy target, from which each new target copies its breakpoints and hooks."""
    if debugger.GetCommandInterpreter().UserCommandExists("jitlamp-load"):
        return
    # lldb exits without running Python's exit handlers. Before 19, it keeps only one callback.
    add_callback = getattr(debugger, "AddDestroyCallback", None) or debugger.SetDestroyCallback
    add_callback(lambda _debugger_id: remove_files())
    # lldb watches only the first JIT that it finds. From version 21 on it loads libraries in
    # parallel, which leaves it to chance whether another JIT's code has names. Older versions
    # refuse this setting, and need none.
    run(debugger, "settings set target.parallel-module-load false")
    has_target = debugger.GetSelectedTarget().IsValid()
    target = debugger.GetSelectedTarget() if has_target else debugger.GetDummyTarget()
    # The name carries the callback, because lldb cannot set one while it runs one.
    lldb.SBBreakpointName(target, BREAKPOINT_NAME).SetScriptCallbackFunction(
        f"{module_name}.on_breakpoint")
    set_hook_breakpoint(target)
    run(debugger, f"target stop-hook add --script-class {module_name}.StopHook")
    run(debugger, f"command script add --function {module_name}.load_command jitlamp-load")
