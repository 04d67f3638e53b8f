/* One conversion of a site's printf format, such as %-8.*s. Signal-safe. */
#ifndef JITLAMP_FORMAT_TRACE_CONVERSION_H
#define JITLAMP_FORMAT_TRACE_CONVERSION_H

#include "base/internal.h"

#include <stdbool.h>

typedef enum argument_type {
    ARGUMENT_SIGNED,
    ARGUMENT_UNSIGNED,
    ARGUMENT_POINTER,
    ARGUMENT_DOUBLE,
    ARGUMENT_STRING
} argument_type;

enum {
    CONVERSION_ABSENT = -1, /* as a width or a precision */
    CONVERSION_STAR = -2,   /* likewise: an argument gives it */
    CONVERSION_MOST_WIDTH = 256
};

typedef struct conversion {
    bool is_left;
    bool is_zero_filled;
    bool is_alternate;
    char sign; /* for a positive number: '+', ' ' or 0 */
    int width;
    int precision;
    unsigned bits;
    char letter;
    char code; /* the S or B after a p, or 0 */
    argument_type type;
} conversion;

/* Reads what follows a %. NULL for one that is unknown, as %1$d: nothing after it can be trusted to
 * meet its own argument. */
const char *conversion_read(const char *at, conversion *it) INTERNAL(conversion_read);

#endif
