/* The rules that a host's description must keep. All later stages trust what passes here. */
#ifndef JITLAMP_CODE_VALIDATE_H
#define JITLAMP_CODE_VALIDATE_H

#include "base/internal.h"

#include <jitlamp/code.h>

/* Checks `given`, and leaves in `copy` this version's struct with `name_length` filled in. */
jitlamp_status validate_function(const jitlamp_function *given, jitlamp_function *copy,
                                 jitlamp_error *error) INTERNAL(validate_function);

/* Checks the name's and the ranges' fields alone. */
jitlamp_status validate_ranges(const jitlamp_function *function, jitlamp_error *error)
    INTERNAL(validate_ranges);

#endif
