/* A thread's frames as the user sees them: each native frame has one for each inlined call, and
 * one for itself. A stack may have millions, so they are made one at a time. */
#ifndef JITLAMP_TOOLS_STACKS_BACKTRACE_H
#define JITLAMP_TOOLS_STACKS_BACKTRACE_H

#include "tools/stacks/report.h"

typedef struct backtrace_frame {
    uint64_t number;
    uint64_t skipped; /* frames left out just before it */
    const native_frame *native;
    const code_name *name;
    const jitlamp_source_frame *source;
} backtrace_frame;

typedef struct backtrace {
    names *names;
    const native_stack *stack;
    uint64_t count;
    uint64_t most;
    uint64_t number;
    size_t native;
    size_t source;
} backtrace;

/* It gives `most` frames from each end of the stack, or all if that is 0. */
backtrace backtrace_of(report *report, size_t thread, uint64_t most);
bool backtrace_next(backtrace *backtrace, backtrace_frame *frame);

#endif
