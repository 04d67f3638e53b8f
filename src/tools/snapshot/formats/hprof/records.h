/* A walk over the records of an hprof file. The file is a list of records, each with a tag and a
 * length. Some are segments of the heap, and hold further records, which have no length. The walk
 * gives both sorts in one sequence, and checks that each lies within the file. Numbers are
 * big-endian. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_HPROF_RECORDS_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_HPROF_RECORDS_H

#include "containers/prefetch.h"
#include "tools/snapshot/formats/source.h"

#include <endian.h>

typedef enum hprof_tag {
    HPROF_UTF8 = 0x01,
    HPROF_LOAD_CLASS = 0x02,
    HPROF_FRAME = 0x04,
    HPROF_TRACE = 0x05,
    HPROF_HEAP_DUMP = 0x0c,
    HPROF_SETTINGS = 0x0e, /* the last of those that the old profiling agent wrote */
    HPROF_SEGMENT = 0x1c,
    HPROF_HEAP_END = 0x2c,

    HPROF_IN_HEAP = 0x100, /* added to the tag of a record in a segment */
    HPROF_ROOT_JNI_GLOBAL = HPROF_IN_HEAP | 0x01,
    HPROF_ROOT_JNI_LOCAL,
    HPROF_ROOT_FRAME,
    HPROF_ROOT_NATIVE_STACK,
    HPROF_ROOT_STICKY_CLASS,
    HPROF_ROOT_THREAD_BLOCK,
    HPROF_ROOT_MONITOR,
    HPROF_ROOT_THREAD,
    HPROF_CLASS = HPROF_IN_HEAP | 0x20,
    HPROF_INSTANCE,
    HPROF_OBJECT_ARRAY,
    HPROF_PRIMITIVE_ARRAY,
    HPROF_ROOT_UNKNOWN = HPROF_IN_HEAP | 0xff
} hprof_tag;

typedef enum java_type {
    JAVA_OBJECT = 2,
    JAVA_BOOLEAN = 4,
    JAVA_CHAR,
    JAVA_FLOAT,
    JAVA_DOUBLE,
    JAVA_BYTE,
    JAVA_SHORT,
    JAVA_INT,
    JAVA_LONG,
    JAVA_TYPE_LIMIT
} java_type;

/* 0 for a number that is no type. */
static inline unsigned java_type_size(unsigned type, unsigned reference_size)
{
    static const uint8_t sizes[JAVA_TYPE_LIMIT] = {
        [JAVA_BOOLEAN] = 1, [JAVA_CHAR] = 2,  [JAVA_FLOAT] = 4, [JAVA_DOUBLE] = 8,
        [JAVA_BYTE] = 1,    [JAVA_SHORT] = 2, [JAVA_INT] = 4,   [JAVA_LONG] = 8};
    return type == JAVA_OBJECT ? reference_size : type < JAVA_TYPE_LIMIT ? sizes[type] : 0;
}

/* `size` is 4 or 8. */
static inline uint64_t hprof_id_at(const uint8_t *bytes, unsigned size)
{
    uint32_t narrow;
    uint64_t wide;
    if (size == sizeof narrow)
        return be32toh(*(uint32_t *)memcpy(&narrow, bytes, sizeof narrow));
    return be64toh(*(uint64_t *)memcpy(&wide, bytes, sizeof wide));
}

typedef struct hprof_record {
    hprof_tag tag;
    /* For an instance or an array, its fields or elements. For a class or a root, what follows the
     * address. For any other record, all of it. */
    cursor body;
    uint64_t address;       /* of an object, or of what a root holds */
    uint64_t class_address; /* of an instance or an array of objects */
    uint32_t length;        /* of an array */
    java_type element_type;
} hprof_record;

typedef enum hprof_ending {
    HPROF_NOT_OVER,
    HPROF_WHOLE,
    HPROF_CUT_SHORT,
    HPROF_DAMAGED
} hprof_ending;

typedef struct hprof_walk {
    const input *input;
    unsigned id_size;
    const uint8_t *at;
    const uint8_t *plain_end; /* a record that ends by here needs no further checks */
    const uint8_t *record;    /* the one that gave the walk its ending */
    const uint8_t *forgotten; /* the pages before this have been given back */
    uint64_t segment_end;     /* an offset, which may be past the file's end */
    bool is_last_segment;
    hprof_ending ending;
    const char *damage;
    /* For progress: which of how many walks this is. */
    const source *source;
    unsigned pass;
    unsigned passes;
} hprof_walk;

/* `input` begins with the format's name. */
hprof_walk hprof_walk_begin(const input *input, const source *source, unsigned pass,
                            unsigned passes);
/* As hprof_walk_next, for any record. */
bool hprof_walk_next_checked(hprof_walk *walk, hprof_record *record);

/* False once the walk has an ending. Only a file's first heap is walked.
 *
 * Nearly every record is an instance or an array of a primitive type, has ids of 8 bytes, and lies
 * well inside a segment, so those are read here. */
__attribute__((always_inline)) static inline bool hprof_walk_next(hprof_walk *walk,
                                                                  hprof_record *record)
{
    enum {
        ID = 8,
        FIXED = 1 + ID + 4, /* where the fields after the tag, address and trace's serial begin */
        INSTANCE_HEAD = FIXED + ID + 4,
        ARRAY_HEAD = FIXED + 4 + 1,
        PREFETCH_BYTES = 1024
    };
    const uint8_t *at = walk->at;
    ptrdiff_t left = walk->plain_end - at;
    if (left < INSTANCE_HEAD)
        return hprof_walk_next_checked(walk, record);
    /* Where a record begins depends on the one before, so each miss would stall the walk. */
    prefetch(at, PREFETCH_BYTES);
    uint64_t head = 0, size = UINT64_MAX;
    record->tag = HPROF_IN_HEAP | *at;
    if (record->tag == HPROF_INSTANCE) {
        record->class_address = hprof_id_at(at + FIXED, ID);
        size = (head = INSTANCE_HEAD) + hprof_id_at(at + FIXED + ID, 4);
    } else if (record->tag == HPROF_PRIMITIVE_ARRAY) {
        record->length = (uint32_t)hprof_id_at(at + FIXED, 4);
        record->element_type = at[FIXED + 4];
        uint64_t each = java_type_size(record->element_type, 0);
        size = each ? (head = ARRAY_HEAD) + record->length * each : size;
    }
    if (size > (uint64_t)left)
        return hprof_walk_next_checked(walk, record);
    record->address = hprof_id_at(at + 1, ID);
    record->body = (cursor){at + head, walk->at = at + size, NULL, true};
    return true;
}

/* Takes the type of a field from a class's record, and gives 0 and fails the cursor if it is none.
 */
java_type hprof_take_type(cursor *cursor);
/* Leaves the body of a class's record at the count of its static fields. */
void hprof_skip_to_statics(cursor *body, unsigned id_size);

/* When the dump was taken, in milliseconds since 1970. */
uint64_t hprof_time_of(const input *input);

#endif
