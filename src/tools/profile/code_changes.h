/* Finding out whether the generated code in a sample was what the sampler took it for.
 *
 * Rules and names are cached by address, and a JIT may put other code there at any time. So each
 * address has a stamp, made from its bytes and from the records that describe it. A record that was
 * read before the sample, and is still there after it, was true at the sample. One that is read
 * only afterwards may be of later code, and then the sample must be taken again. */
#ifndef JITLAMP_TOOLS_PROFILE_CODE_CHANGES_H
#define JITLAMP_TOOLS_PROFILE_CODE_CHANGES_H

#include "tools/generated/updates.h"
#include "tools/profile/clock.h"

typedef struct code_use {
    uint64_t address;
    bool needs_name; /* no language frame stands for it */
    uint64_t record; /* for code_changes_check */
} code_use;

/* All zeros to begin. */
typedef struct code_changes {
    VECTOR(code_use) uses; /* for the caller to fill, with the addresses of one sample */
    map doubtful;          /* those whose records have changed since the sample */
    map stamps;            /* of the addresses that the caches have */
    time_budget for_new_code;
    time_budget for_unnamed_code;
} code_changes;

/* Brings the sources up to date, and adds to `doubtful`. False if anything that is cached for the
 * addresses is out of date. Then empty the caches and `stamps`, and walk again. */
bool code_changes_check(code_changes *changes, generated *generated);

void code_changes_release(code_changes *changes);

#endif
