/* Words for how far a file could be read, and for what it held up to there. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_PARTIAL_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_PARTIAL_H

#include "tools/snapshot/formats/source.h"
#include "tools/snapshot/graph/graph.h"

#include <stdio.h>

typedef struct error_text {
    char text[256];
} error_text;

#define ERROR_APPEND(message, ...)                                                                 \
    snprintf((message).text + strlen((message).text),                                              \
             sizeof(message).text - strlen((message).text), __VA_ARGS__)

/* "at byte N". */
error_text partial_offset(const source *source, uint64_t offset);

/* `opening`, then the bytes of the first `count` nodes and their largest types. Empty if they have
 * no size. */
error_text partial_sizes(const graph *graph, uint64_t count, const char *opening);

#endif
