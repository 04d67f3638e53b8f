/* The work that hosts have put off. Callers hold the registry's lock. */
#ifndef JITLAMP_JIT_DEFERRED_H
#define JITLAMP_JIT_DEFERRED_H

#include "runtime/code/function.h"

/* For a function that is about to be made in `store`. NULL if memory ran out. */
pending *deferred_create(jitlamp_deferred *deferred, function_store *store)
    INTERNAL(deferred_create);

/* The function was not added after all, and the work is still the host's. */
void deferred_give_back(pending *work) INTERNAL(deferred_give_back);

/* These two take any function. The first tells its work, if it has any, that this is its block. */
void deferred_follow(code_function *function) INTERNAL(deferred_follow);
void deferred_drop(const code_function *function) INTERNAL(deferred_drop);

/* Completes a listed function that has work, and marks its object as stale. If that fails, the work
 * stays pending. Returns the function's block. */
const code_function *deferred_try(const code_function *function) INTERNAL(deferred_try);

/* Completes every function that it can, and returns the first failure. */
jitlamp_status deferred_run_all(jitlamp_error *error) INTERNAL(deferred_run_all);

/* Makes a function with its work done, for a listener that cannot wait. The work stays the
 * caller's. Details that are refused are left out, and described in `trouble`. NULL if memory ran
 * out. */
code_function *deferred_create_completed(const jitlamp_function *description, function_store *store,
                                         jitlamp_error *trouble)
    INTERNAL(deferred_create_completed);

bool deferred_is_waiting(void) INTERNAL(deferred_is_waiting);

/* If not, no object is stale. */
bool deferred_was_used(void) INTERNAL(deferred_was_used);

void deferred_clear(void) INTERNAL(deferred_clear);

#endif
