/* A java.lang.String keeps its characters in an array, which may be anywhere in the file. So the
 * arrays are marked as the strings go by, and one more walk reads them. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_HPROF_TEXTS_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_HPROF_TEXTS_H

#include "tools/snapshot/formats/hprof/classes.h"

/* All zeros is for a summary, which needs no text. */
typedef struct java_texts {
    uint64_t *arrays;       /* the set of nodes that hold a string's characters */
    uint64_t *utf16_arrays; /* those arrays of bytes that are not in Latin-1 */
    uint32_t node_count;
    bool has_coder; /* since Java 9, a field of each string says which it is */
    uint32_t coder_offset;
    bool is_big_endian;
} java_texts;

/* After builder_begin. A failure of any of these goes in the builder. */
void java_texts_begin(java_texts *texts, const java_classes *classes, hprof_contents *contents,
                      builder *builder);
/* `values` are the string's own fields, of which there are `size` bytes. */
void java_texts_mark(java_texts *texts, uint32_t array, const uint8_t *values, size_t size);
/* Names each string by its text. */
void java_texts_read(const java_texts *texts, hprof_walk *walk, builder *builder);
void java_texts_release(java_texts *texts);

#endif
