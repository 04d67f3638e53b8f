/* How the scanners of JSON text end. Only the reader knows enough to word the message. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_SCAN_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_SCAN_H

#include "tools/snapshot/formats/source.h"

typedef enum scan_outcome {
    SCAN_DONE,
    SCAN_CUT_SHORT,
    SCAN_UNEXPECTED,
    SCAN_NO_MEMORY
} scan_outcome;

typedef struct scan_result {
    scan_outcome outcome;
    /* For SCAN_UNEXPECTED. */
    int found;
    uint64_t offset;
    const char *expected;
} scan_result;

/* For when the next byte, which has been peeked at, is not what should come. */
static inline scan_result scan_refuse(source *source, const char *expected)
{
    int found = source_peek(source);
    return (scan_result){found == SOURCE_END ? SCAN_CUT_SHORT : SCAN_UNEXPECTED, found,
                         source_offset(source), expected};
}

/* Takes the next token if it is `byte`. */
static inline bool scan_accept(source *source, int byte)
{
    return source_token(source) == byte && source_take(source) == byte;
}

/* Passes any value, and checks only that its brackets and quotes close. Appends its text to `copy`
 * unless that is NULL. */
scan_result scan_value(source *source, text *copy);

#endif
