/* Where HotSpot keeps its code, its methods and its threads. libjvm.so exports tables of its own
 * fields, types and constants, such as gHotSpotVMStructs, for debuggers that read it from outside.
 */
#ifndef JITLAMP_TOOLS_GENERATED_HOTSPOT_LAYOUT_H
#define JITLAMP_TOOLS_GENERATED_HOTSPOT_LAYOUT_H

#include "tools/process/modules.h"

/* A field, the size of a type, or a constant. */
typedef enum hotspot_field {
    /* These find a blob in the code cache. */
    CODE_CACHE_HEAPS,
    ARRAY_LENGTH,
    ARRAY_DATA,
    HEAP_MEMORY,
    HEAP_SEGMENT_MAP,
    HEAP_SEGMENT_SHIFT,
    SPACE_LOW,
    SPACE_HIGH,
    BLOCK_IS_USED,
    SIZE_OF_BLOCK,
    BLOB_NAME,
    BLOB_FRAME_WORDS,
    BLOB_FRAME_COMPLETE,
    BLOB_CODE_END_OFFSET,
    NMETHOD_METHOD,
    METHOD_CONSTANT_PART,
    METHOD_POOL,
    METHOD_NAME_INDEX,
    POOL_CLASS,
    SIZE_OF_POOL,
    CLASS_NAME,
    SYMBOL_LENGTH,
    SYMBOL_BODY,
    CODE_CACHE_FIELD_COUNT,

    /* Java's frames need these too. */
    MAJOR_VERSION = CODE_CACHE_FIELD_COUNT,
    CODE_CACHE_LOW,
    CODE_CACHE_HIGH,
    CALL_STUB_RETURN,
    ENTRY_FRAME_WRAPPER_SLOT,
    WRAPPER_ANCHOR,
    ANCHOR_STACK_POINTER,
    ANCHOR_FRAME_POINTER,
    ANCHOR_PC,
    INTERPRETER_CODELETS,
    QUEUE_BUFFER,
    QUEUE_SIZE,
    CODELET_SIZE,
    CODELET_DESCRIPTION,
    SIZE_OF_CODELET,
    NMETHOD_ID,
    NMETHOD_STUBS_OFFSET,
    NMETHOD_HANDLERS_OFFSET,
    NMETHOD_ORIGINAL_PC_OFFSET,
    NMETHOD_RECORDS_OFFSET,
    NMETHOD_DEOPT_HANDLER,
    NMETHOD_HANDLE_DEOPT_HANDLER,
    NMETHOD_SCOPES,
    RECORD_PC_OFFSET,
    RECORD_SCOPE_OFFSET,
    SIZE_OF_RECORD,
    METHOD_ACCESS_FLAGS,
    METHOD_CONSTANT_FLAGS,
    METHOD_CONSTANT_WORDS,
    METHOD_CODE_SIZE,
    METHOD_HAS_LINES,
    SIZE_OF_CONSTANT_PART,
    POOL_CACHE,
    POOL_LENGTH,
    POOL_FILE_INDEX,
    CLASS_POOL,
    CLASS_FIELDS,
    CLASS_LAYOUT,
    CLASS_LOADER_DATA,
    LOADER_OBJECT,
    LOADER_IS_FOR_ONE_CLASS,
    BYTE_ARRAY_DATA,
    KNOWN_CLASSES,
    THREAD_LIST,
    THREAD_LIST_LENGTH,
    THREAD_LIST_DATA,
    THREAD_OBJECT,
    THREAD_ANCHOR,
    THREAD_STATE,
    THREAD_STATE_IN_VM,
    THREAD_STACK_BASE,
    THREAD_STACK_SIZE,
    THREAD_DEOPTIMIZED_FRAMES,
    SIZE_OF_THREAD,
    OBJECT_CLASS,
    OBJECT_BASE,
    OBJECT_SHIFT,
    CLASS_BASE,
    CLASS_SHIFT,
    FLAGS,
    FLAG_COUNT,
    FLAG_NAME,
    FLAG_ADDRESS,
    SIZE_OF_FLAG,
    JAVA_FIELD_COUNT,

    /* Only some versions have each of the rest. */
    BLOB_CODE_START = JAVA_FIELD_COUNT,
    BLOB_CODE_START_OFFSET,
    BLOB_MUTABLE_DATA,
    BLOB_RELOCATION_SIZE,
    NMETHOD_IMMUTABLE_DATA,
    NMETHOD_METADATA_OFFSET,
    NMETHOD_RECORDS_END_OFFSET,
    UPCALL_ANCHOR_OFFSET,
    METHOD_FLAGS,
    METHOD_IS_HIDDEN,
    CLASS_FIELD_COUNT,
    THREAD_VIRTUAL_OBJECT,
    HEADER_CLASS_SHIFT,
    Z_GLOBALS,
    Z_BAD_ADDRESS_MASK,
    Z_BAD_POINTER_MASK,
    X_GLOBALS,
    X_BAD_ADDRESS_MASK,
    HOTSPOT_FIELD_COUNT
} hotspot_field;

typedef struct field_layout {
    uint64_t value; /* a field's offset, a static field's address, a type's size or a constant */
    uint8_t size;   /* 0 if the JDK does not describe it */
} field_layout;

typedef struct hotspot_layout {
    field_layout fields[HOTSPOT_FIELD_COUNT];
} hotspot_layout;

typedef struct hotspot_name {
    char text[80];
} hotspot_name;

/* False unless the library describes its code cache. */
bool hotspot_layout_read(hotspot_layout *layout, modules *modules, module *library);

/* The name of a field before `end` that the library does not describe, or NULL. */
const char *hotspot_layout_lacks(const hotspot_layout *layout, hotspot_field end);

/* The value of a field of the object at an address, or 0 if it cannot be read. */
uint64_t hotspot_read_field(const hotspot_layout *layout, process *process, uint64_t object,
                            hotspot_field field);

/* As much of a C string as fits and can be read. It may be only in the library's file. */
hotspot_name hotspot_read_name(modules *modules, uint64_t address);

#endif
