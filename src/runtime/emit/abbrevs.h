/* The one table of abbreviations. An object with no scopes has only its start. */
#ifndef JITLAMP_EMIT_ABBREVS_H
#define JITLAMP_EMIT_ABBREVS_H

#include "base/internal.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What is added to a code for each of its variants. */
enum {
    ABBREV_WITH_SOURCE = 1,
    ABBREV_WITH_RANGES = 2,
    ABBREV_WITH_CHILDREN = 4,
    ABBREV_WITH_LOCATION = 2,
    ABBREV_WITH_NAME = 1,
    ABBREV_WITH_TYPE = 2
};

/* Every code fits one byte. */
enum {
    ABBREV_UNIT = 1,
    ABBREV_ERASED,
    ABBREV_FUNCTION,                              /* source, ranges */
    ABBREV_FRAMED_FUNCTION = ABBREV_FUNCTION + 4, /* source, ranges, children */
    ABBREV_CALL = ABBREV_FRAMED_FUNCTION + 8,     /* likewise */
    ABBREV_BLOCK = ABBREV_CALL + 8,               /* ranges, children */
    ABBREV_ORIGIN = ABBREV_BLOCK + 8,             /* source */
    ABBREV_VARIABLE = ABBREV_ORIGIN + 2,          /* source, location */
    ABBREV_PARAMETER = ABBREV_VARIABLE + 4,       /* likewise */
    ABBREV_POINTER = ABBREV_PARAMETER + 4,        /* type */
    ABBREV_STRUCT = ABBREV_POINTER + 4,           /* name, children */
    ABBREV_UNION = ABBREV_STRUCT + 8,             /* likewise */
    ABBREV_ENUM = ABBREV_UNION + 8,               /* name, type, children */
    ABBREV_OPAQUE_STRUCT = ABBREV_ENUM + 8,
    ABBREV_OPAQUE_UNION,
    ABBREV_ERASED_WITH_LIST,
    ABBREV_SCALAR,
    ABBREV_TYPEDEF,
    ABBREV_ARRAY,
    ABBREV_SUBRANGE,
    ABBREV_MEMBER,
    ABBREV_ENUMERATOR
};

extern const uint8_t *const abbrevs INTERNAL(abbrevs);

/* It counts a last byte, which the caller sets to zero. */
size_t abbrevs_size(bool has_scopes) INTERNAL(abbrevs_size);

#endif
