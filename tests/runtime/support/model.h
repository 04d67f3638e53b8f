/* The registry's plain twin: a sorted array. Each call here makes the same call of the library,
 * requires the status that the array predicts, and then checks every invariant.
 *
 * JITLAMP_ERROR_NO_MEMORY is accepted where the allocator failed, if nothing has changed. */
#ifndef JITLAMP_TESTS_MODEL_H
#define JITLAMP_TESTS_MODEL_H

#include "support/debugger.h"
#include "support/sample.h"

typedef struct model_state {
    spans live;
    size_t check_every; /* calls; 1 at first */
    size_t calls;
    /* The runs of a sweep begin alike. This many first calls, which an earlier run has made and
     * checked, have only their status checked again. */
    size_t repeated_calls;
    size_t out_of_memory; /* calls that failed so */
} model_state;

extern model_state model;

/* Installs the test allocator. */
void model_begin(void);

/* Clears, detaches, and requires that no memory is held. */
void model_end(void);

jitlamp_status model_add(placement where);
jitlamp_status model_move(uintptr_t entry, placement where);
jitlamp_status model_remove(uintptr_t entry);
jitlamp_status model_flush(jitlamp_flush_kind kind);
void model_clear(void);
void model_check(void);

/* The placement of the function that covers `address`, with no ranges if there is none. */
placement model_placement_of(uintptr_t address);

#endif
