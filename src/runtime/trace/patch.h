/* Setting switches. An instruction changes in its first byte alone, and both forms have the same
 * length, so a running thread sees one or the other. Its page stays executable throughout. */
#ifndef JITLAMP_RUNTIME_TRACE_PATCH_H
#define JITLAMP_RUNTIME_TRACE_PATCH_H

#include "runtime/trace/sites.h"

/* All zeros to begin. */
typedef struct patcher {
    uint8_t *open_page;
    bool has_changed_code;
    bool has_memory_file;
    int memory_file;
    const site *blocked; /* one that a debugger's breakpoint has kept from being switched on */
} patcher;

/* Leaves a byte alone if switch_is_blocked. */
jitlamp_status patcher_set(patcher *patcher, uint8_t *byte, switch_form form, bool is_on,
                           jitlamp_error *error) INTERNAL(patcher_set);

/* Makes every thread see what it has changed so far. Finishing does that too. */
void patcher_serialize(patcher *patcher) INTERNAL(patcher_serialize);
void patcher_finish(patcher *patcher) INTERNAL(patcher_finish);

/* A CPU may have fetched an instruction before it was changed. This makes every thread of the
 * process fetch afresh. patcher_finish does it if it is needed. */
void patch_serialize_threads(void) INTERNAL(patch_serialize_threads);

#endif
