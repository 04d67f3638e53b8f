/* What the files of validation share. Each check returns false once it has refused. */
#ifndef JITLAMP_CODE_CHECK_H
#define JITLAMP_CODE_CHECK_H

#include "base/internal.h"

#include <jitlamp/code.h>

typedef struct check {
    const jitlamp_function *function;
    uint64_t code_length;
    uint64_t name_bytes;
    const char *good_file; /* the last that passed, which most rows repeat */
    jitlamp_status status;
    jitlamp_error *error;
} check;

/* Always false, so that a check can return it. */
bool check_refuse(check *check, jitlamp_status status, const char *format, ...)
    INTERNAL(check_refuse) __attribute__((format(printf, 3, 4)));

bool check_array(check *check, const char *field, const void *items, size_t count, size_t limit)
    INTERNAL(check_array);
bool check_name(check *check, const char *field, size_t index, const char *name, bool is_needed)
    INTERNAL(check_name);
bool check_source(check *check, const char *file, uint32_t line) INTERNAL(check_source);

bool check_types(check *check) INTERNAL(check_types);
bool check_scopes(check *check) INTERNAL(check_scopes);
bool check_variables(check *check) INTERNAL(check_variables);

/* `sizes` has each variable's, or is NULL if the function has the variables themselves. */
bool check_locations(check *check, const uint32_t *sizes) INTERNAL(check_locations);

#endif
