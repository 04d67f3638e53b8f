"""Runs jitlamp and its peer on the same work. Usage: run.py BUILD_DIRECTORY [NAME[:PART]...]"""
import os
import sys
from pathlib import Path
from typing import Callable, Dict

import adapters_python
import adapters_lua
import coverage
import crash
import derive
import dwarf_index
import dwarf_inputs
import dwarf_symbolize
import dwarf_table
import heap_analyse
import heap_formats
import heap_leaks
import heap_write
import jit
import jit_breakpoints
import jit_pauses
import julia
import profiling
import sampling
import sampling_slowdown
import stack
import stack_derived
import stack_frames
import stack_java
import stack_lua
import stack_node
import stack_python
import trace_attach
import trace_costs
import trace_enabled
import trace_threads
from measure import Failed, describe_machine

PARTS: Dict[str, Callable[[Path], None]] = {
    "jit:pending": jit.pending_breakpoint,
    "jit:stock": jit.stock_growth,
    "jit:breakpoints": jit_breakpoints.many,
    "jit:growth": jit.growth,
    "jit:attach": jit.attach,
    "jit:unwatched": jit_pauses.unwatched,
    "jit:pause": jit_pauses.longest_call,
    "jit:luajit": adapters_lua.churning,
    "jit:size": jit.code_size,
    "jit:julia": julia.unmodified,
    "dwarf:index": dwarf_index.cold_and_warm,
    "dwarf:threads": dwarf_index.threads,
    "dwarf:progress": dwarf_index.progress,
    "dwarf:debuggers": dwarf_index.debuggers,
    "dwarf:batch": dwarf_symbolize.batch,
    "dwarf:second": dwarf_symbolize.second_run,
    "dwarf:one": dwarf_symbolize.one_address,
    "dwarf:table": dwarf_table.lookups,
    "dwarf:table-library": dwarf_table.interface,
    "dwarf:table-building": dwarf_table.building,
    "dwarf:frames": dwarf_symbolize.agreement,
    "dwarf:perf": dwarf_symbolize.perf_report,
    "derive:clients": derive.clients,
    "derive:compilers": derive.against_compilers,
    "derive:speed": derive.speed,
    "derive:coverage": coverage.coverage,
    "trace:threads": trace_threads.crowd,
    "trace:coroutines": trace_threads.coroutines,
    "trace:disabled": trace_costs.disabled,
    "trace:enabled": trace_enabled.enabled,
    "trace:attach": trace_attach.rounds,
    "heap:write": heap_write.against_node,
    "heap:wide": heap_write.after_a_huge_object,
    "heap:write-growth": heap_write.growth,
    "heap:summary": heap_analyse.against_devtools,
    "heap:growth": heap_analyse.growth,
    "heap:huge": heap_analyse.huge,
    "heap:java": heap_formats.against_visualvm,
    "heap:ruby": heap_formats.ruby,
    "heap:agreement": heap_analyse.agreement,
    "heap:leaks": heap_leaks.verdicts,
    "heap:python": adapters_python.libraries,
    "perf:lines": profiling.toy_lines,
    "perf:pcre2": profiling.pcre2_stacks,
    "perf:throw": profiling.throws,
    "crash:gdb": crash.against_gdb,
    "crash:growth": crash.growth,
    "stack:cost": stack.cost,
    "stack:pause": stack.pause,
    "stack:growth": stack.growth,
    "stack:frames": stack_frames.against_gdb,
    "stack:derived": stack_derived.reaching_main,
    "stack:java": stack_java.frames,
    "stack:lua": stack_lua.frames,
    "stack:node": stack_node.frames,
    "stack:python": stack_python.frames,
    "stack:python-cost": stack_python.cost,
    "profile:slowdown": sampling_slowdown.slowdown,
    "profile:perf": sampling.against_perf,
    "profile:runtimes": sampling.runtimes,
    "profile:splits": sampling.splits,
    "profile:py-spy": sampling.against_py_spy,
    "profile:memory": sampling.memory,
    "adapters:python": adapters_python.snapshots,
    "adapters:luajit-unwatched": adapters_lua.unwatched,
    "adapters:luajit-steps": adapters_lua.steps,
    "adapters:lua-totals": adapters_lua.totals,
    "adapters:lua-leaks": adapters_lua.leaks,
}


def main(build: str, *names: str) -> int:
    for name in names:
        if not any(name in (part, part.partition(":")[0]) for part in PARTS):
            print(f"There is no benchmark {name}. There are: {' '.join(PARTS)}", file=sys.stderr)
            return 2
    print(describe_machine())
    os.environ.update(dwarf_inputs.cache(Path(build).resolve()))
    for part, run in PARTS.items():
        if not names or {part, part.partition(":")[0]} & set(names):
            dwarf_inputs.empty_cache(Path(build).resolve())
            try:
                run(Path(build).resolve())
            except Failed as failure:
                print(f"{part} gave a wrong result: {failure}", file=sys.stderr)
                return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
