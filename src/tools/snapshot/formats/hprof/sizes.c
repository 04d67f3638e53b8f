#include "tools/snapshot/formats/hprof/sizes.h"

#include <stdio.h>

enum {
    LEAST_ALIGNMENT = 8,
    MOST_ALIGNMENT = 256,
    FEWEST_TO_SHOW_ALIGNMENT = 64, /* objects */
    ARRAY_LENGTH_SIZE = 4,
    LEAST_ARRAY_HEADER = 12,
    MOST_ARRAY_HEADER = 24,
    LARGEST_HEADER = 16
};

/* Compressed references reach this far, with the usual alignment. */
#define COMPRESSED_REACH ((uint64_t)32 << 30)

static bool read_array_header(java_sizes *sizes, hprof_contents *contents, builder *builder,
                              const java_class *unsafe, java_type type)
{
    char name[sizeof "ARRAY_BOOLEAN_BASE_OFFSET"];
    snprintf(name, sizeof name, "ARRAY_%s_BASE_OFFSET",
             type == JAVA_OBJECT ? "object" : java_type_name(type));
    for (char *letter = name; *letter; letter++)
        *letter = (char)(*letter >= 'a' ? *letter - 'a' + 'A' : *letter);
    uint64_t offset = 0;
    java_static_value(contents, builder, unsafe, name, &offset);
    sizes->array_headers[type] = (unsigned)offset;
    return offset >= LEAST_ARRAY_HEADER && offset <= MOST_ARRAY_HEADER;
}

static bool read_unsafe(java_sizes *sizes, hprof_contents *contents, builder *builder,
                        const java_class *unsafe)
{
    uint64_t scale = 0;
    java_static_value(contents, builder, unsafe, "ARRAY_OBJECT_INDEX_SCALE", &scale);
    bool is_sound = scale == 4 || scale == sizes->id_size;
    for (java_type type = JAVA_OBJECT; type < JAVA_TYPE_LIMIT && is_sound; type++)
        is_sound =
            !java_type_size(type, 1) || read_array_header(sizes, contents, builder, unsafe, type);
    sizes->reference = (unsigned)scale;
    /* Before Java 22, the elements after a header of 16 bytes and a length were padded to 24. */
    unsigned header = sizes->array_headers[JAVA_INT] - ARRAY_LENGTH_SIZE;
    sizes->header = header < LARGEST_HEADER ? header : LARGEST_HEADER;
    return is_sound;
}

static void guess(java_sizes *sizes, uint64_t span)
{
    bool is_narrow = sizes->id_size == 4;
    sizes->reference = is_narrow || span < COMPRESSED_REACH ? 4 : 8;
    sizes->header = is_narrow ? 8 : 12;
    for (java_type type = JAVA_OBJECT; type < JAVA_TYPE_LIMIT; type++)
        sizes->array_headers[type] =
            java_type_size(type, sizes->reference) == 8 ? 16 : sizes->header + ARRAY_LENGTH_SIZE;
}

java_sizes java_sizes_find(const java_classes *classes, hprof_contents *contents, builder *builder)
{
    uint64_t all_bits = MOST_ALIGNMENT, lowest = UINT64_MAX, highest = 0;
    for (size_t at = 0; at < contents->address_count; at++) {
        uint64_t address = contents->addresses[at];
        all_bits |= address;
        lowest = address < lowest ? address : lowest;
        highest = address > highest ? address : highest;
    }
    java_sizes sizes = {.id_size = contents->id_size, .alignment = 1U << __builtin_ctzll(all_bits)};
    if (sizes.alignment < LEAST_ALIGNMENT || contents->address_count < FEWEST_TO_SHOW_ALIGNMENT)
        sizes.alignment = LEAST_ALIGNMENT;
    if (read_unsafe(&sizes, contents, builder,
                    java_class_named(classes, builder, "jdk.internal.misc.Unsafe")) ||
        read_unsafe(&sizes, contents, builder,
                    java_class_named(classes, builder, "sun.misc.Unsafe")))
        return sizes;
    guess(&sizes, highest - lowest);
    builder_note(builder,
                 "The dump does not say how objects are laid out, so sizes assume headers of %u "
                 "bytes and references of %u.",
                 sizes.header, sizes.reference);
    return sizes;
}
