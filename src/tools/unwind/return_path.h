/* Frame rules from the instructions that a function has yet to run.
 *
 * Deriving follows a function from its entry, and a JIT's code often has no entry that is known: it
 * is unnamed, or is entered by a jump, or has its frame built elsewhere. But whatever the frame is,
 * the code must take it down before it returns. So this follows one path from the pc to a return,
 * and notes where that finds the return address and the caller's registers. */
#ifndef JITLAMP_TOOLS_UNWIND_RETURN_PATH_H
#define JITLAMP_TOOLS_UNWIND_RETURN_PATH_H

#include "tools/process/modules.h"
#include "tools/unwind/frame_rules.h"

typedef struct path_start {
    uint64_t pc;
    bool follows_call;     /* which may be one that never returns */
    uint64_t function_end; /* 0 if it is unknown */
} path_start;

typedef enum path_result {
    PATH_UNKNOWN,
    PATH_RETURNS,
    PATH_RETURNS_PAST_CALL, /* if a call on the way does */
    PATH_ENDS_THREAD
} path_result;

/* `rules` is set for a path that returns. This is for x86-64. */
path_result return_path_find(modules *modules, path_start start, frame_rules *rules);

/* The same for a function whose end is unknown. What follows a call that never returns may be
 * another function's code, so this crosses a call only if its callee is seen to return. */
path_result return_path_find_checked(modules *modules, path_start start, frame_rules *rules);

#endif
