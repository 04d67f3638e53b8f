/* The bytes on their way to the sink. There is always room for one more record, so a writer stores
 * through a plain pointer and checks once, afterwards. */
#ifndef JITLAMP_HEAP_OUTPUT_H
#define JITLAMP_HEAP_OUTPUT_H

#include "runtime/heap/text.h"

enum {
    OUTPUT_BYTES = 128 << 10,
    OUTPUT_RECORD_BYTES = 2 * TEXT_MAX_ESCAPED + 2048 /* the most between two checks */
};

typedef struct output_buffer {
    char *next;
    char *full; /* OUTPUT_BYTES after the start */
} output_buffer;

#endif
