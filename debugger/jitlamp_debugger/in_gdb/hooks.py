"""gdb's command hooks, which alone run before a stop is printed and before a command starts.

There is one of each, so we keep what the user has put in it, and look again at each resume."""
import contextlib

import gdb

from .internals import hook_body, run

HOOKS = {
    "hook-stop": "jitlamp internal stop",
    "hook-step": "jitlamp internal step",
    "hook-finish": "jitlamp internal finish",
    "hook-watch": "jitlamp internal watch",
    "hook-jit-reader-load": "jitlamp internal reader",
    "hookpost-dprintf": "jitlamp internal breakpoints",  # Python gets no event for these
}


def define_hooks() -> None:
    for hook, command in HOOKS.items():
        body = hook_body(hook)
        if command not in body:
            with gdb.with_parameter("confirm", False) if body else contextlib.nullcontext():
                run(f"define {hook}\n{command}\n{body}\nend")
