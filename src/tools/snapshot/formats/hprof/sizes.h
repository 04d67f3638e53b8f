/* An hprof file has no sizes, and writes every reference in full whether or not the JVM compressed
 * it. But the class Unsafe is in every heap, and its static fields say where an array's elements
 * begin and how large a reference is. The size of a header follows from those. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_HPROF_SIZES_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_HPROF_SIZES_H

#include "tools/snapshot/formats/hprof/classes.h"

typedef struct java_sizes {
    unsigned id_size; /* in the file; the rest are in the JVM */
    unsigned header;
    unsigned reference;
    unsigned alignment;
    unsigned array_headers[JAVA_TYPE_LIMIT];
} java_sizes;

/* Where it has to guess, it says so in the graph's note. */
java_sizes java_sizes_find(const java_classes *classes, hprof_contents *contents, builder *builder);

static inline uint64_t java_align(const java_sizes *sizes, uint64_t bytes)
{
    return (bytes + sizes->alignment - 1) & -(uint64_t)sizes->alignment;
}

/* HotSpot fills the gaps between fields, so none are counted. */
static inline uint64_t java_instance_size(const java_sizes *sizes, const java_class *owner)
{
    uint64_t saved = owner->reference_count * (sizes->id_size - sizes->reference);
    return java_align(sizes, sizes->header + owner->value_bytes - saved);
}

static inline uint64_t java_array_size(const java_sizes *sizes, java_type type, uint64_t length)
{
    return java_align(sizes,
                      sizes->array_headers[type] + length * java_type_size(type, sizes->reference));
}

#endif
