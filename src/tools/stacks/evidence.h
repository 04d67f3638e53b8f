/* What the cause of a crash or a hang is worked out from: the process, its stacks, and the names of
 * their frames. */
#ifndef JITLAMP_TOOLS_STACKS_EVIDENCE_H
#define JITLAMP_TOOLS_STACKS_EVIDENCE_H

#include "tools/stacks/names.h"
#include "tools/unwind/walk.h"

enum {
    /* glibc's struct pthread begins at the thread pointer on x86-64, and ends there on AArch64. */
    LARGEST_THREAD_STRUCT = 2560
};

typedef struct evidence {
    process *process;
    modules *modules;
    names *names;
    const native_stack *stacks; /* one for each thread */
} evidence;

/* The name of a frame's own function, and not of one that is inlined there. Empty if it is
 * unknown. */
const char *evidence_function(const evidence *evidence, const native_frame *frame);

/* Whether the name of a frame's function, or of one that is inlined there, matches a pattern of
 * fnmatch. The list ends with NULL. */
bool evidence_frame_matches(const evidence *evidence, const native_frame *frame,
                            const char *const *patterns);
#define FRAME_MATCHES(evidence, frame, ...)                                                        \
    evidence_frame_matches(evidence, frame, (const char *const[]){__VA_ARGS__, NULL})

/* The file that holds a frame's code, or NULL. */
const module *evidence_module(const evidence *evidence, const native_frame *frame);

/* Whether the first thread's frames from this one on begin with a call of `raise`. */
bool evidence_is_in_raise(const evidence *evidence, size_t first);

/* Whether the process sent itself the signal that ended it, as `raise` and `abort` do. */
bool evidence_is_raised(const evidence *evidence);

#endif
