/* Where HotSpot keeps what is needed of its code cache. libjvm.so exports tables of its own fields
 * and types, gHotSpotVMStructs and gHotSpotVMTypes, for debuggers that read it from outside. */
#ifndef JITLAMP_TOOLS_GENERATED_HOTSPOT_LAYOUT_H
#define JITLAMP_TOOLS_GENERATED_HOTSPOT_LAYOUT_H

#include "tools/process/modules.h"

typedef enum hotspot_field {
    CODE_CACHE_HEAPS,
    ARRAY_LENGTH,
    ARRAY_DATA,
    HEAP_MEMORY,
    HEAP_SEGMENT_MAP,
    HEAP_SEGMENT_SHIFT,
    SPACE_LOW,
    SPACE_HIGH,
    BLOCK_IS_USED,
    BLOB_NAME,
    BLOB_FRAME_WORDS,
    BLOB_FRAME_COMPLETE,
    BLOB_CODE_END_OFFSET,
    NMETHOD_METHOD,
    METHOD_CONSTANT_PART,
    METHOD_POOL,
    METHOD_NAME_INDEX,
    POOL_CLASS,
    CLASS_NAME,
    SYMBOL_LENGTH,
    SYMBOL_BODY,
    /* A JDK has one or the other of these two. */
    BLOB_CODE_START,
    BLOB_CODE_START_OFFSET,
    HOTSPOT_FIELD_COUNT
} hotspot_field;

typedef struct field_layout {
    uint64_t offset; /* or, for a static field, its address */
    uint8_t size;    /* 0 if the JDK has no such field */
} field_layout;

typedef struct hotspot_layout {
    field_layout fields[HOTSPOT_FIELD_COUNT];
    uint64_t block_header_size;
    uint64_t pool_header_size;
} hotspot_layout;

/* False unless the process has a libjvm.so that describes all that is needed. */
bool hotspot_layout_read(hotspot_layout *layout, modules *modules);

/* The value of a field of the object at an address, or 0 if it cannot be read. */
uint64_t hotspot_read_field(const hotspot_layout *layout, process *process, uint64_t object,
                            hotspot_field field);

#endif
