/* When to merge, announce and rebuild. Callers hold the registry's lock. */
#ifndef JITLAMP_JIT_PUBLISH_H
#define JITLAMP_JIT_PUBLISH_H

#include "runtime/code/function.h"

#include <jitlamp/jit.h>

void publish_configure(uint64_t flags) INTERNAL(publish_configure);

/* Lists `added`, which has entered the code map, and unlists `removed`, which has left it. Either
 * may be NULL. It does both or neither, and cannot fail when nothing is added. Where it succeeds,
 * it may have put a completed copy in the place of `added`. */
jitlamp_status publish_change(const code_function *added, const code_function *removed)
    INTERNAL(publish_change);

jitlamp_status publish_flush(jitlamp_flush_kind kind) INTERNAL(publish_flush);

/* Unlists everything, and frees all that publishing holds. */
void publish_clear(void) INTERNAL(publish_clear);

#endif
