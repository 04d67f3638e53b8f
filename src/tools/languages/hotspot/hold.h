/* Keeping, while a live thread holds still, what its walk will read and what may change meanwhile.
 */
#ifndef JITLAMP_TOOLS_LANGUAGES_HOTSPOT_HOLD_H
#define JITLAMP_TOOLS_LANGUAGES_HOTSPOT_HOLD_H

#include "tools/languages/hotspot/jvm.h"

enum {
    HOLD_SLOTS = 16384
};

/* What earlier holds have learned. Only holds use it, so it may be a fork's own copy. */
typedef struct hold_history {
    uint64_t count;
    unsigned studied;          /* new addresses of permanent code, in this hold */
    uint64_t keys[HOLD_SLOTS]; /* by their hashes; a new one takes the place of an old */
} hold_history;

void java_hold(const void *runtime, process *process, const thread *thread);

#endif
