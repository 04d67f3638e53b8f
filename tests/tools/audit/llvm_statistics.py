"""The totals of `jitlamp coverage --json` and of `llvm-dwarfdump --statistics`, in one shape."""
import json

KINDS = {"all": ("variables", "variables"), "parameters": ("params", "params"),
         "locals": ("local_vars", "local vars")}
FIELDS = ("scope_bytes", "covered_bytes", "entry_value_bytes", "fully", "partly")


def ours(output):
    report = json.loads(output)
    return {"function_bytes": report["function_bytes"], "inlined_bytes": report["inlined_bytes"],
            **{f"{kind} {field}": report[kind][field] for kind in KINDS for field in FIELDS}}


def theirs(output):
    report = json.loads(output)
    totals = {"function_bytes": report["#bytes within functions"],
              "inlined_bytes": report["#bytes within inlined functions"]}
    for kind, (summed, counted) in KINDS.items():
        sums = [report[f"sum_all_{summed}(#bytes in parent scope{what})"]
                for what in ("", " covered by DW_AT_location", " covered by DW_OP_entry_value")]
        _, *partly, fully = [count for key, count in report.items()
                             if key.startswith(f"#{counted} with ") and "%" in key]
        totals.update(zip((f"{kind} {field}" for field in FIELDS), (*sums, fully, sum(partly))))
    return totals
