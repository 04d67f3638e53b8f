/* C++ and Rust names as they are written in the source. Each is worked out once. Thread-safe. */
#ifndef JITLAMP_TOOLS_SYMBOLIZE_DEMANGLE_H
#define JITLAMP_TOOLS_SYMBOLIZE_DEMANGLE_H

#include "containers/map.h"
#include "containers/vector.h"
#include "tools/system/arena.h"

#include <pthread.h>

enum {
    DEMANGLER_STRIPES = 16
};

/* All zeros is an empty one. */
typedef struct demangler {
    struct demangler_stripe {
        pthread_mutex_t lock;
        map known; /* from a name's address to the result's */
        arena memory;
        text scratch;
    } stripes[DEMANGLER_STRIPES];
} demangler;

/* `name` must last as long as the demangler. It is returned if it is not mangled, or is past the
 * limits. NULL when memory has run out. */
const char *demangle(demangler *demangler, const char *name);
void demangler_release(demangler *demangler);

/* Replaces `result` with a C++ function's name alone. False if it cannot. */
bool demangle_without_types(const char *name, text *result);

#endif
