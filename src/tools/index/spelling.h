/* When what a user types means a name in the debug info. Spaces never count. */
#ifndef JITLAMP_TOOLS_INDEX_SPELLING_H
#define JITLAMP_TOOLS_INDEX_SPELLING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The same for a name with and without its template arguments. */
uint32_t spelling_hash(const char *name, size_t length);

/* The length of a name without its template arguments. */
size_t spelling_bare_length(const char *name, size_t length);

/* If the first `*end` bytes of `typed`, which has no spaces, end with the name, takes it off. */
bool spelling_take(const char *typed, size_t *end, const char *name, size_t length);

#endif
