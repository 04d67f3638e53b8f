"""The leaks that programs/leaks.lua plants: what piles up, and the reference that holds it."""
from typing import Any, Dict, NamedTuple


class Leak(NamedTuple):
    piles_up: str  # the start of a class's name
    holder: str


LEAKS: Dict[str, Leak] = {
    "cache": Leak("Order", "cache"),
    "listeners": Leak("Function", "listeners"),
    "chain": Leak("Order", "history"),
    "local_of_a_coroutine": Leak("Order", "backlog"),
    "coroutines": Leak("coroutine ", "waiting"),
    "registry": Leak("Order", "references"),
}


def is_named(leak: Leak, finding: Dict[str, Any]) -> bool:
    """`finding` is one of `heap suspects`, or a path of `heap diff`."""
    return bool(finding["class"].startswith(leak.piles_up) and
                leak.holder in [step["edge"] for step in finding["path"]])
