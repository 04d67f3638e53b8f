/* One attempt for each limit of the libraries. It asks for `count` of the thing, and if that is
 * accepted, requires the right answer. */
#ifndef JITLAMP_TESTS_LIMITS_H
#define JITLAMP_TESTS_LIMITS_H

#include "support/require.h"

#include <jitlamp/base.h>

typedef struct attempt {
    const char *name; /* NULL after the last */
    jitlamp_status (*run)(size_t count);
} attempt;

#define ATTEMPT(function) {#function, function}

extern const attempt code_attempts[], heap_attempts[], trace_attempts[];
extern jitlamp_error refusal;

/* These last until the process ends. */
void *zeros_of(size_t count, size_t size);
char *text_of(size_t length);

#endif
