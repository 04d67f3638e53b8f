/* The rules that a host's description must keep. All later stages trust what passes here. */
#ifndef JITLAMP_CODE_VALIDATE_H
#define JITLAMP_CODE_VALIDATE_H

#include "runtime/code/function.h"

/* Checks `given`, and leaves in `copy` this version's struct with `name_length` filled in. */
jitlamp_status validate_function(const jitlamp_function *given, jitlamp_function *copy,
                                 jitlamp_error *error) INTERNAL(validate_function);

/* The one check that allocates, for after validate_function: each scope lies inside its parent, and
 * apart from its siblings. */
jitlamp_status validate_nesting(const jitlamp_function *function, jitlamp_error *error)
    INTERNAL(validate_nesting);

/* Checks what deferred work gave for `function`, and leaves this version's struct in `copy`. */
jitlamp_status validate_details(const code_function *function, const jitlamp_details *given,
                                jitlamp_details *copy, jitlamp_error *error)
    INTERNAL(validate_details);

/* Checks the name's and the ranges' fields alone. */
jitlamp_status validate_ranges(const jitlamp_function *function, jitlamp_error *error)
    INTERNAL(validate_ranges);

#endif
