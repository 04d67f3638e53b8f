"""Runs a release's host, and reads the files that it writes."""
import json

from support import BUILD, JITLAMP, ROOT, run
from tracing.drive import check, events


def compile_host(assembly):
    run("gcc", "-O2", "-S", "-I../../include", "host.c", "-o", assembly,
        cwd=ROOT / "tests/compatibility")


def link_and_run(assembly, directory):
    run("cc", "-o", "host", assembly, f"-L{BUILD}", "-ljitlamp", f"-Wl,-rpath,{BUILD}",
        cwd=directory)
    run("./host", cwd=directory, env={"JITLAMP_TRACE": "*", "JITLAMP_TRACE_STREAM": "events.trace",
                                      "JITLAMP_TRACE_STACKS": "jit:deoptimize"})
    (directory / "host").unlink()


def contents(directory):
    """All but times and ids, which differ from run to run."""
    trace, heap = directory / "events.trace", directory / "heap.heapsnapshot"
    found = events(trace)
    assert check(trace) == {"events": len(found)}
    summary = json.loads(run(JITLAMP, "heap", "summary", "--json", heap))
    kept = ("site", "type", "text", "stack")
    return {"events": [{key: event[key] for key in kept if key in event} for event in found],
            "note": summary["note"],
            "classes": [[row[key] for key in ("name", "count", "shallow_size", "retained_size")]
                        for row in summary["classes"]]}
