/* What a file tells the linker and the loader, beside its code and data: the libraries that it
 * needs, whether its stack is executable, and the binding, visibility and version of each symbol
 * that it shares. Any of these can change what a program does while every instruction stays the
 * same. */
#ifndef JITLAMP_TOOLS_AUDIT_PROPERTIES_H
#define JITLAMP_TOOLS_AUDIT_PROPERTIES_H

#include "tools/audit/image.h"

typedef struct property {
    uint64_t key; /* equal for two properties that are to be compared */
    const char *name;
    const char *value;
} property;

typedef VECTOR(property) properties;

/* Sorted by key, with the strings in `strings`. False when memory has run out. */
bool properties_list(const image *image, arena *strings, properties *list);

#endif
