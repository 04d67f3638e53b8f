/* A thread's frames as the user sees them. Each native frame has one for each inlined call, and one
 * for itself; before those come the language frames that it runs. A stack may have millions, so
 * they are made one at a time. */
#ifndef JITLAMP_TOOLS_STACKS_BACKTRACE_H
#define JITLAMP_TOOLS_STACKS_BACKTRACE_H

#include "tools/stacks/report.h"

typedef struct backtrace_frame {
    uint64_t number;
    uint64_t skipped; /* frames left out just before it */
    const jitlamp_source_frame *source;
    function_start start;
    const char *language; /* NULL for native code */
    const module *file;   /* the loaded file that holds the code, or NULL */
    uint64_t address;     /* 0 for a frame that is only the interpreter's data */
    uint64_t stack_pointer;
    unwind_method method;
    bool is_code;
    bool is_generated;
    bool is_approximate;
} backtrace_frame;

typedef struct backtrace {
    names *names;
    const native_stack *stack;
    const language_stack *language;
    uint64_t count;
    uint64_t most;
    uint64_t number;
    size_t native;
    size_t source;
    size_t next_language;
} backtrace;

/* It gives `most` frames from each end of the stack, or all if that is 0. */
backtrace backtrace_of(report *report, size_t thread, uint64_t most);

/* It gives all the frames, which it does not count first. */
static inline backtrace backtrace_of_stack(names *names, const native_stack *native,
                                           const language_stack *language)
{
    return (backtrace){names, native, language, .most = UINT64_MAX};
}

bool backtrace_next(backtrace *backtrace, backtrace_frame *frame);

#endif
