/* The bytes on their way to the sink. There is always room for one more record, so a writer stores
 * through a plain pointer and checks once, afterwards. */
#ifndef JITLAMP_HEAP_OUTPUT_H
#define JITLAMP_HEAP_OUTPUT_H

#include "runtime/heap/text.h"

enum {
    OUTPUT_BYTES = 128 << 10,
    OUTPUT_RECORD_BYTES = 2 * TEXT_MAX_ESCAPED + 2048 /* the most between two checks */
};

typedef struct output {
    char *next;
    char *full; /* OUTPUT_BYTES after the start */
} output;

/* Each of these ends the snapshot if it fails. Afterwards, bytes are dropped. */
void output_begin(jitlamp_heap_writer *writer) INTERNAL(output_begin);
void output_flush(jitlamp_heap_writer *writer) INTERNAL(output_flush);
void output_end(jitlamp_heap_writer *writer) INTERNAL(output_end);

#endif
