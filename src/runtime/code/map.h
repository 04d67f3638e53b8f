/* The process's map from address to function. The registry's lock covers all but the lookup. */
#ifndef JITLAMP_CODE_MAP_H
#define JITLAMP_CODE_MAP_H

#include "runtime/code/function.h"

range_map *code_map(void) INTERNAL(code_map);

/* Refuses ranges that belong to any function but `ignored`, which may be NULL. */
jitlamp_status code_map_check_free(const jitlamp_function *description,
                                   const code_function *ignored, jitlamp_error *error)
    INTERNAL(code_map_check_free);

jitlamp_status code_map_find(uintptr_t entry, code_function **function, jitlamp_error *error)
    INTERNAL(code_map_find);

void code_map_insert(code_function *function) INTERNAL(code_map_insert);
void code_map_remove(code_function *function) INTERNAL(code_map_remove);

/* Puts a copy with the same nodes in the place of `old`. A lookup never misses both. */
void code_map_exchange(code_function *old, code_function *function) INTERNAL(code_map_exchange);

/* Frees a removed function, as soon as no lookup can be reading it. */
void code_map_retire(code_function *function) INTERNAL(code_map_retire);

/* Removes and retires every function. */
void code_map_clear(void) INTERNAL(code_map_clear);

/* For the child of a fork, where the threads that were in a lookup are gone. */
void code_map_forget_readers(void) INTERNAL(code_map_forget_readers);

bool code_map_lookup(uintptr_t address, jitlamp_place_visitor *visit, void *context)
    INTERNAL(code_map_lookup);

#endif
