/* Puts interleaved code back in address order, a few thousand functions at a time.
 * Callers hold the registry's lock, and have seen no stock debugger. */
#ifndef JITLAMP_JIT_REPACK_H
#define JITLAMP_JIT_REPACK_H

#include "runtime/jit/rewrite.h"

/* Is a step due? It is asked once after each add, which is what paces the steps. */
bool repack_is_due(size_t live_functions) INTERNAL(repack_is_due);

/* Passes the next window of sections, and has `change` take their functions if that would save
 * enough sections. With `respects_holds`, it takes none from an object that an extension holds.
 * False if there is nothing to carry out. */
bool repack_choose(change *change, bool respects_holds) INTERNAL(repack_choose);

/* Follows each repack_choose, once the change has been committed or dropped. */
void repack_finish_step(void) INTERNAL(repack_finish_step);

/* The list is empty again. */
void repack_forget(void) INTERNAL(repack_forget);

#endif
