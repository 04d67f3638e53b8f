/* Functions that follow from a number, so that any thread can check a lookup with no shared state.
 * Function 7 is named "f7". Between them they use every kind of line row and frame. */
#ifndef JITLAMP_TESTS_SAMPLE_H
#define JITLAMP_TESTS_SAMPLE_H

#include "support/patterns.h"

#include <jitlamp/jit.h>

enum {
    SAMPLE_MIN_BYTES = 16
};

jitlamp_status sample_add(uint32_t id, const placement *where, jitlamp_error *error);

typedef struct sample_found {
    uint32_t id; /* 0 if no function is there */
    uintptr_t entry;
    uint32_t offset;
} sample_found;

/* Looks an address up, and requires the source to be the one for that name. Signal-safe. */
sample_found sample_lookup(uintptr_t address);

/* Returns the number in a name, and sets `rest` to what follows it. */
uint32_t sample_id(const char *name, const char **rest);

#endif
