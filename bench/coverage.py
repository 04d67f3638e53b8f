"""`jitlamp coverage` against `llvm-dwarfdump --statistics`."""
import json
from functools import partial
from pathlib import Path

import dwarf_inputs
from measure import Failed, best_of, heading, measure, ratio, row

KINDS = {"all": "variables", "parameters": "params", "locals": "local_vars"}
SUMS = {"scope_bytes": "", "covered_bytes": " covered by DW_AT_location",
        "entry_value_bytes": " covered by DW_OP_entry_value"}


def check_totals(our_output: str, their_output: str) -> None:
    ours, theirs = json.loads(our_output), json.loads(their_output)
    for kind, summed in KINDS.items():
        for field, what in SUMS.items():
            expected = theirs[f"sum_all_{summed}(#bytes in parent scope{what})"]
            if ours[kind][field] != expected:
                raise Failed(f"{kind} {field} is {ours[kind][field]}, and LLVM has {expected}")


def coverage(build: Path) -> None:
    for label, path, has_targets in dwarf_inputs.both(build):
        heading(f"Coverage of ceph-osd's variables, {label}")
        peer = measure(["llvm-dwarfdump-19", "--statistics", path], ["sum_all_variables"])
        ours = best_of(3, partial(measure, [build / "jitlamp", "coverage", "--json", path],
                                  [r'^\{"parameters"']))
        check_totals(ours.output, peer.output)
        row("llvm-dwarfdump --statistics", peer)
        row("jitlamp coverage, the same totals", ours,
            ratio(peer.wall / ours.wall, "sooner", 5 * has_targets))
