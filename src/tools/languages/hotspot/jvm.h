/* What is known of one JVM, and the small reads that all parts of its reader need. All of it
 * stays true while code and classes come and go, so a profiler may keep it. */
#ifndef JITLAMP_TOOLS_LANGUAGES_HOTSPOT_JVM_H
#define JITLAMP_TOOLS_LANGUAGES_HOTSPOT_JVM_H

#include "containers/map.h"
#include "tools/generated/hotspot.h"
#include "tools/languages/memory.h"

enum {
    WORD = 8,
    UNLISTED_THREAD_SLOTS = 128
};

typedef enum java_class {
    STRING_CLASS,
    THREAD_CLASS,
    VIRTUAL_THREAD_CLASS,
    CONTINUATION_CLASS,
    CHUNK_CLASS,
    JAVA_CLASS_COUNT
} java_class;

/* A field of a Java object. */
typedef enum member {
    STRING_VALUE,
    STRING_CODER,
    THREAD_NAME,
    THREAD_NUMBER,
    THREAD_RECORD,
    /* The rest came with virtual threads. */
    VIRTUAL_THREAD_CONTINUATION,
    CONTINUATION_CHUNK,
    CHUNK_PARENT,
    CHUNK_SIZE,
    CHUNK_TOP,
    /* A JDK has one or the other of these two. */
    CHUNK_BOTTOM,
    CHUNK_ARGUMENT_SIZE,
    MEMBER_COUNT
} member;

/* The values of some of the JVM's -XX options. */
typedef struct jvm_options {
    bool has_narrow_references;
    bool has_narrow_classes;
    bool has_compact_headers;
    bool uses_shenandoah;
    bool uses_z;
    bool is_z_generational;
    uint32_t code_alignment;
} jvm_options;

/* How objects are laid out. */
typedef struct heap_layout {
    bool is_known;
    bool has_shifted_pointers; /* as the generational ZGC does */
    uint64_t bad_mask;         /* under ZGC, the address of the bits that mark a stale pointer */
    uint64_t object_base;
    uint64_t class_base;
    unsigned object_shift;
    unsigned class_shift;
    uint64_t classes[JAVA_CLASS_COUNT];
    uint32_t members[MEMBER_COUNT]; /* their offsets */
    uint32_t chunk_header_size;
} heap_layout;

typedef enum jvm_state {
    JVM_STARTING,
    JVM_VERIFIED,
    JVM_REFUSED
} jvm_state;

typedef struct jvm {
    process *process;
    modules *modules;
    module *module;
    jvm_state state;
    bool has_walked; /* so any further hold is a profiler's */
    hotspot_layout layout;
    unsigned version;
    uint64_t call_stub_return; /* to which a Java method returns if native code called it */
    address_range code_cache;
    address_range interpreter;
    jvm_options options;
    heap_layout heap;

    /* These only save work. */
    map interpreter_stages; /* by pc, since the interpreter is generated only once */
    struct call_site **sites;
    struct hold_history *history;
    uint64_t unlisted_threads[UNLISTED_THREAD_SLOTS]; /* such as the collector's, by a hash */
} jvm;

static inline bool range_holds(address_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

static inline bool jvm_has(const jvm *jvm, hotspot_field field)
{
    return jvm->layout.fields[field].size;
}

/* A constant, a type's size or a field's offset. */
static inline uint64_t jvm_value(const jvm *jvm, hotspot_field field)
{
    return jvm->layout.fields[field].value;
}

/* `object` is 0 for a static field. */
static inline uint64_t jvm_read(const jvm *jvm, uint64_t object, hotspot_field field)
{
    return hotspot_read_field(&jvm->layout, jvm->process, object, field);
}

/* Word `index` of an array, or of a frame, where it may be negative. */
static inline uint64_t jvm_word(const jvm *jvm, uint64_t base, int64_t index)
{
    return read_pointer(jvm->process, base + (uint64_t)index * WORD);
}

static inline bool jvm_find_blob(const jvm *jvm, uint64_t address, hotspot_blob *blob)
{
    return hotspot_find_blob(&jvm->layout, jvm->modules, address, blob);
}

/* Reads the layout, and sets the state if the JVM has started. Returns a clause if it is refused.
 */
const char *jvm_verify(jvm *jvm);

/* The symbol at an index of a constant pool, or 0. */
uint64_t jvm_pool_symbol(const jvm *jvm, uint64_t pool, uint64_t index);

/* `text` has at most 64 bytes. */
bool jvm_symbol_is(const jvm *jvm, uint64_t symbol, const char *text);

/* A number from one of HotSpot's compressed streams. */
uint32_t jvm_take_number(const jvm *jvm, cursor *stream);

#endif
