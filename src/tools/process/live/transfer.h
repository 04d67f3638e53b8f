/* System calls that move bytes, and that return a short count when they are interrupted. This
 * tells such a count from one that is normal, and makes the call that moves the rest. */
#ifndef JITLAMP_TOOLS_PROCESS_LIVE_TRANSFER_H
#define JITLAMP_TOOLS_PROCESS_LIVE_TRANSFER_H

#include "tools/process/live/task.h"

typedef struct transfer {
    const struct transfer_form *form;
    system_call call; /* as the thread made it */
    bool is_quiet;    /* having moved some bytes, it would raise no SIGPIPE */
    uint64_t done;
    uint64_t asked; /* by the latest call for the rest */
} transfer;

/* Whether a call that returned `count` might have gone on, had nothing interrupted it. If it had
 * met an end or an error, the call for the rest meets the same. */
bool transfer_may_be_cut(transfer *transfer, task task, const system_call *call, uint64_t count);

/* The same system call, so that a seccomp filter allows it, for the next part. False if there is
 * none. It may write a few words under `free_stack`. */
bool transfer_next_call(transfer *transfer, task task, uint64_t free_stack, system_call *call);

/* Takes the result of that call. True if it moved all that it was asked to. */
bool transfer_advance(transfer *transfer, int64_t result);

#endif
