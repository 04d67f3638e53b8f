#include "tools/languages/hotspot/objects.h"

enum {
    MOST_KNOWN_CLASSES = 256, /* a JDK has about 120 */
    MOST_FIELDS = 256,
    FORWARDED = 3, /* the low bits of a header that has the object's new address */
    TYPE_BYTE = 8,
    /* A field is six 16-bit slots in JDK 17, and its offset has a tag. */
    FIELD_SLOTS = 6,
    FIELD_TAG_BITS = 2,
    /* Later, each of these flags says that one more number follows. */
    FIELD_OPTIONS = 1 << 0 | 1 << 2 | 1 << 4
};

static const char *const class_names[JAVA_CLASS_COUNT] = {
    "java/lang/String", "java/lang/Thread", "java/lang/VirtualThread",
    "jdk/internal/vm/Continuation", "jdk/internal/vm/StackChunk"};

static const struct {
    java_class class;
    const char *name;
} member_names[MEMBER_COUNT] = {[STRING_VALUE] = {STRING_CLASS, "value"},
                                [STRING_CODER] = {STRING_CLASS, "coder"},
                                [THREAD_NAME] = {THREAD_CLASS, "name"},
                                [THREAD_NUMBER] = {THREAD_CLASS, "tid"},
                                [THREAD_RECORD] = {THREAD_CLASS, "eetop"},
                                [VIRTUAL_THREAD_CONTINUATION] = {VIRTUAL_THREAD_CLASS, "cont"},
                                [CONTINUATION_CHUNK] = {CONTINUATION_CLASS, "tail"},
                                [CHUNK_PARENT] = {CHUNK_CLASS, "parent"},
                                [CHUNK_SIZE] = {CHUNK_CLASS, "size"},
                                [CHUNK_TOP] = {CHUNK_CLASS, "sp"},
                                [CHUNK_BOTTOM] = {CHUNK_CLASS, "bottom"},
                                [CHUNK_ARGUMENT_SIZE] = {CHUNK_CLASS, "argsize"}};

static void take_field(jvm *jvm, java_class class, uint64_t name_index, uint32_t offset)
{
    uint64_t name =
        jvm_pool_symbol(jvm, jvm_read(jvm, jvm->heap.classes[class], CLASS_POOL), name_index);
    for (size_t at = 0; at < MEMBER_COUNT; at++)
        if (member_names[at].class == class && jvm_symbol_is(jvm, name, member_names[at].name))
            jvm->heap.members[at] = offset;
}

static void read_field_slots(jvm *jvm, java_class class, cursor fields)
{
    uint64_t count = jvm_read(jvm, jvm->heap.classes[class], CLASS_FIELD_COUNT);
    for (uint16_t slots[FIELD_SLOTS]; count && cursor_left(&fields) >= sizeof slots; count--) {
        memcpy(slots, cursor_take(&fields, sizeof slots).at, sizeof slots);
        take_field(jvm, class, slots[1], ((uint32_t)slots[5] << 16 | slots[4]) >> FIELD_TAG_BITS);
    }
}

/* After two counts, each field has its name, signature, offset, access flags and own flags. */
static void read_field_stream(jvm *jvm, java_class class, cursor fields)
{
    uint32_t count = jvm_take_number(jvm, &fields), numbers[5];
    for (jvm_take_number(jvm, &fields); count && !fields.fault; count--) {
        for (size_t at = 0; at < 5; at++)
            numbers[at] = jvm_take_number(jvm, &fields);
        for (int more = __builtin_popcount(numbers[4] & FIELD_OPTIONS); more; more--)
            jvm_take_number(jvm, &fields);
        if (!fields.fault)
            take_field(jvm, class, numbers[0], numbers[2]);
    }
}

static void find_class(jvm *jvm, java_class class)
{
    uint64_t found = 0;
    for (int at = 0; !found && at < MOST_KNOWN_CLASSES; at++) {
        uint64_t each = jvm_word(jvm, jvm_value(jvm, KNOWN_CLASSES), at);
        if (jvm_symbol_is(jvm, jvm_read(jvm, each, CLASS_NAME), class_names[class]))
            jvm->heap.classes[class] = found = each;
    }
    uint8_t room[MOST_FIELDS * FIELD_SLOTS * 2];
    cursor fields = process_read_some(
        jvm->process, jvm_read(jvm, found, CLASS_FIELDS) + jvm_value(jvm, BYTE_ARRAY_DATA), room,
        sizeof room);
    (jvm_has(jvm, CLASS_FIELD_COUNT) ? read_field_slots : read_field_stream)(jvm, class, fields);
}

static uint64_t find_bad_mask(const jvm *jvm)
{
    if (jvm->heap.has_shifted_pointers)
        return jvm_read(jvm, jvm_read(jvm, 0, Z_GLOBALS), Z_BAD_POINTER_MASK);
    return jvm_has(jvm, X_GLOBALS) ? jvm_read(jvm, jvm_read(jvm, 0, X_GLOBALS), X_BAD_ADDRESS_MASK)
                                   : jvm_read(jvm, jvm_read(jvm, 0, Z_GLOBALS), Z_BAD_ADDRESS_MASK);
}

static void read_encoding(jvm *jvm)
{
    heap_layout *heap = &jvm->heap;
    const jvm_options *options = &jvm->options;
    heap->has_shifted_pointers =
        options->uses_z && (options->is_z_generational || jvm->version >= 24);
    heap->bad_mask = options->uses_z ? find_bad_mask(jvm) : 0;
    heap->object_base = jvm_read(jvm, 0, OBJECT_BASE);
    heap->object_shift = jvm_read(jvm, 0, OBJECT_SHIFT) % 32;
    heap->class_base = jvm_read(jvm, 0, CLASS_BASE);
    heap->class_shift = jvm_read(jvm, 0, CLASS_SHIFT) % 32;
}

void objects_learn_layout(jvm *jvm)
{
    heap_layout *heap = &jvm->heap;
    bool has_virtual_threads = jvm_has(jvm, THREAD_VIRTUAL_OBJECT);
    if (heap->is_known)
        return;
    for (unsigned class = 0; class <= (has_virtual_threads ? CHUNK_CLASS : THREAD_CLASS); class ++)
        find_class(jvm, class);
    for (size_t at = 0; at < (has_virtual_threads ? CHUNK_BOTTOM : VIRTUAL_THREAD_CONTINUATION);
         at++)
        if (!heap->members[at])
            return;
    heap->chunk_header_size =
        (uint32_t)jvm_read(jvm, heap->classes[CHUNK_CLASS], CLASS_LAYOUT) & -WORD;
    read_encoding(jvm);
    heap->is_known = true;
}

/* The generational ZGC keeps colors in the low 16 bits. Which of the top four is set says where the
 * address begins. */
static object decode(const jvm *jvm, uint64_t pointer)
{
    const heap_layout *heap = &jvm->heap;
    bool is_bad = heap->bad_mask && pointer & read_pointer(jvm->process, heap->bad_mask);
    if (heap->has_shifted_pointers)
        pointer = pointer >> 16 ? pointer >> (13 + __builtin_ctzll(pointer >> 12)) % 64 : 0;
    uint64_t header = jvm->options.uses_shenandoah ? read_pointer(jvm->process, pointer) : 0;
    if ((header & FORWARDED) == FORWARDED && header > FORWARDED)
        pointer = header - FORWARDED;
    return (object){pointer, pointer && is_bad};
}

object object_of_handle(const jvm *jvm, uint64_t handle)
{
    return jvm->heap.is_known ? decode(jvm, read_pointer(jvm->process, handle)) : (object){0};
}

uint64_t object_number(const jvm *jvm, object from, member field, unsigned size)
{
    return from.address ? read_number(jvm->process, from.address + jvm->heap.members[field], size)
                        : 0;
}

object object_follow(const jvm *jvm, object from, member field)
{
    const heap_layout *heap = &jvm->heap;
    bool is_narrow = jvm->options.has_narrow_references;
    uint64_t pointer = object_number(jvm, from, field, is_narrow ? 4 : WORD);
    object found = decode(
        jvm, pointer && is_narrow ? heap->object_base + (pointer << heap->object_shift) : pointer);
    found.may_be_stale |= from.may_be_stale;
    return found;
}

/* The bytes that a header has for the class, after its first word. */
static unsigned class_bytes(const jvm *jvm)
{
    return jvm->options.has_compact_headers ? 0 : jvm->options.has_narrow_classes ? 4 : WORD;
}

static uint64_t class_of(const jvm *jvm, object object)
{
    unsigned size = class_bytes(jvm);
    uint64_t class =
        size
            ? read_number(jvm->process, object.address + jvm_value(jvm, OBJECT_CLASS), size)
            : read_pointer(jvm->process, object.address) >> jvm_value(jvm, HEADER_CLASS_SHIFT) % 64;
    return size == WORD || !class ? class : jvm->heap.class_base + (class << jvm->heap.class_shift);
}

uint64_t object_class_name(const jvm *jvm, object object)
{
    return object.address ? jvm_read(jvm, class_of(jvm, object), CLASS_NAME) : 0;
}

bool object_is(const jvm *jvm, object object, java_class class)
{
    return object.address && class_of(jvm, object) == jvm->heap.classes[class];
}

/* An array's class has a byte each for the size of its header and the type of its elements. */
const char *object_text(const jvm *jvm, object *string)
{
    object bytes = object_follow(jvm, *string, STRING_VALUE);
    uint64_t layout = jvm_read(jvm, class_of(jvm, bytes), CLASS_LAYOUT);
    uint64_t coder = object_number(jvm, *string, STRING_CODER, 1);
    if (!object_is(jvm, *string, STRING_CLASS) || !(layout >> 31) ||
        (layout >> 8 & 0xff) != TYPE_BYTE || coder > 1)
        return NULL;
    string->may_be_stale = bytes.may_be_stale;
    uint64_t length = read_number(jvm->process, bytes.address + WORD + class_bytes(jvm), 4);
    return read_text(jvm->process, bytes.address + (layout >> 16 & 0xff), length >> coder,
                     1U << coder);
}
