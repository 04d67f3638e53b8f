"""gdb's command hooks, which alone run before a stop is printed and before a `step` starts.

There is one of each, so we keep what the user has put in it, and look again at each resume."""
import gdb

from .console import ask, run

HOOKS = {
    "hook-stop": "jitlamp internal stop",
    "hook-step": "jitlamp internal step",
    "hook-finish": "jitlamp internal finish",
    "hookpost-dprintf": "jitlamp internal breakpoints",  # Python gets no event for these
}


def define_hooks() -> None:
    defined = ask("complete hook").split()
    for hook, command in HOOKS.items():
        body = ask(f"show user {hook}").partition("\n")[2].rstrip() if hook in defined else ""
        if command not in body:
            with gdb.with_parameter("confirm", False):
                run(f"define {hook}\n{command}\n{body}\nend")
