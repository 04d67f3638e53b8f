#include "tools/languages/v8/functions.h"

#include "tools/languages/v8/strings.h"

enum {
    DEBUG_INFO_SCRIPT = 24,
    FUNCTION_KIND_MASK = 31,
    FIRST_INITIALIZER_KIND = 24,
    SCOPE_LOCAL_COUNT = 24,
    FEWEST_HASHED_LOCALS = 75, /* from so many on, their names are in one hash table */
    OBJECT_PROPERTIES = 8,
    MAP_SIZE_IN_WORDS = 8,
    MAP_IS_DICTIONARY = 1 << 21,
    DICTIONARY_CAPACITY_INDEX = 2,
    MOST_DESCRIPTORS = 4, /* `name` is among a function's first properties */
    MOST_DICTIONARY_ENTRIES = 256,
    ENTRY_WORDS = 3
};

/* The bits of a property's details. */
enum {
    IS_ACCESSOR = 1 << 0,
    IS_NOT_ENUMERABLE = 1 << 3,
    IS_IN_DESCRIPTOR = 1 << 5,
    FIELD_INDEX_SHIFT = 19,
    INDEX_MASK = 1023
};

v8_object v8_closure(const v8_heap *heap, uint64_t word)
{
    v8_object object = v8_follow(heap, word);
    return object.type >= v8_value(heap, V8_TYPE_FIRST_FUNCTION) &&
                   object.type <= v8_value(heap, V8_TYPE_LAST_FUNCTION)
               ? object
               : (v8_object){0};
}

uint64_t v8_shared_of(const v8_heap *heap, v8_object closure)
{
    return v8_expect(heap, v8_field(heap, closure.address, V8_FUNCTION_SHARED), V8_TYPE_SHARED);
}

uint64_t v8_script_of(const v8_heap *heap, uint64_t shared)
{
    v8_object script = v8_follow(heap, v8_field(heap, shared, V8_SHARED_SCRIPT));
    if (v8_has_type(heap, script, V8_TYPE_DEBUG_INFO))
        script = v8_follow(heap, v8_word(heap, script.address, DEBUG_INFO_SCRIPT));
    return v8_has_type(heap, script, V8_TYPE_SCRIPT) ? script.address : 0;
}

uint64_t v8_bytecode_in(const v8_heap *heap, uint64_t word)
{
    uint64_t data = v8_expect(heap, word, V8_TYPE_INTERPRETER_DATA);
    return v8_expect(heap, data ? v8_word(heap, data, V8_WORD) : word, V8_TYPE_BYTECODE);
}

/* Once a function has baseline code, that takes the place of its bytecode and points to it. */
uint64_t v8_bytecode_of(const v8_heap *heap, uint64_t shared)
{
    uint64_t word = v8_word(heap, shared, V8_WORD), code = v8_expect(heap, word, V8_TYPE_CODE);
    return v8_bytecode_in(heap, code ? v8_field(heap, code, V8_CODE_DATA) : word);
}

bool v8_runs_bytecode(const v8_heap *heap, uint64_t shared, uint64_t bytecode)
{
    uint64_t own = v8_bytecode_of(heap, shared);
    return own && bytecode &&
           (own == bytecode || v8_field(heap, own, V8_BYTECODE_POSITIONS) ==
                                   v8_field(heap, bytecode, V8_BYTECODE_POSITIONS));
}

/* It is in the word before the name. */
int32_t v8_builtin_id_of(const v8_heap *heap, uint64_t shared)
{
    uint64_t word = v8_word(heap, shared, v8_value(heap, V8_SHARED_NAME) - V8_WORD);
    return word && v8_is_smi(word) ? v8_smi(word) : -1;
}

uint32_t v8_literal_id(const v8_heap *heap, uint64_t shared)
{
    return v8_uint32(heap, shared, v8_value(heap, V8_SHARED_FLAGS) + sizeof(uint32_t));
}

/* A function's scope has the names and the properties of its variables, then its own name and a
 * slot, and then the inferred name. This gives the index of the word with its own name. */
static uint64_t name_index_in(const v8_heap *heap, uint64_t scope)
{
    uint64_t locals = (uint32_t)v8_smi(v8_word(heap, scope, SCOPE_LOCAL_COUNT));
    return 1 + v8_value(heap, V8_SCOPE_FIRST_VARIABLE_INDEX) +
           (locals < FEWEST_HASHED_LOCALS ? locals : 1) + locals;
}

static uint64_t name_in_scope(const v8_heap *heap, uint64_t scope)
{
    uint64_t index = name_index_in(heap, scope);
    uint64_t name = v8_word(heap, scope, index * V8_WORD);
    if (name && !v8_string_equals(heap, name, ""))
        return name;
    uint64_t inferred = v8_word(heap, scope, (index + 2) * V8_WORD);
    return v8_string_length(heap, inferred) ? inferred : 0;
}

/* The code at the top of a script or a module is its first literal, and has no name. */
uint64_t v8_shared_name(const v8_heap *heap, uint64_t shared)
{
    uint64_t name = v8_field(heap, shared, V8_SHARED_NAME);
    uint64_t scope = v8_expect(heap, name, V8_TYPE_SCOPE);
    if (!scope)
        return name;
    return v8_literal_id(heap, shared) ? name_in_scope(heap, scope) : 0;
}

/* Newer versions keep the start between the count of variables and the first of them, and older
 * ones after the inferred name. */
int32_t v8_start_of(const v8_heap *heap, uint64_t shared)
{
    if (!v8_literal_id(heap, shared))
        return 0;
    uint64_t scope = v8_expect(heap, v8_field(heap, shared, V8_SHARED_NAME), V8_TYPE_SCOPE);
    if (!scope)
        return -1;
    uint64_t offset = SCOPE_LOCAL_COUNT + V8_WORD;
    if (offset == (1 + (uint64_t)v8_value(heap, V8_SCOPE_FIRST_VARIABLE_INDEX)) * V8_WORD)
        offset = (name_index_in(heap, scope) + 3) * V8_WORD;
    uint64_t word = v8_word(heap, scope, offset);
    return v8_is_smi(word) ? v8_smi(word) : -1;
}

/* The kinds for an instance's fields are followed by as many for static ones. */
const char *v8_initializer_name(const v8_heap *heap, uint64_t shared)
{
    uint32_t kind = v8_uint32(heap, shared, v8_value(heap, V8_SHARED_FLAGS)) & FUNCTION_KIND_MASK;
    uint32_t group = (kind - FIRST_INITIALIZER_KIND) / v8_value(heap, V8_INITIALIZER_KIND_COUNT);
    return group == 0   ? "<instance_members_initializer>"
           : group == 1 ? "<static_initializer>"
                        : NULL;
}

/* The details come first, since they rule out nearly all properties with no further read. */
static bool is_name_property(const v8_heap *heap, uint64_t key, int32_t details)
{
    return (details & (IS_ACCESSOR | IS_NOT_ENUMERABLE)) == IS_NOT_ENUMERABLE &&
           v8_string_equals(heap, key, "name");
}

static uint64_t properties_of(const v8_heap *heap, v8_object object)
{
    return v8_follow(heap, v8_word(heap, object.address, OBJECT_PROPERTIES)).address;
}

/* Each entry has a key, a value and details. */
static uint64_t name_in_dictionary(const v8_heap *heap, uint64_t dictionary)
{
    int32_t capacity = v8_smi(v8_element(heap, dictionary, DICTIONARY_CAPACITY_INDEX));
    uint64_t index = DICTIONARY_CAPACITY_INDEX + 1 + v8_value(heap, V8_DICTIONARY_PREFIX_COUNT);
    for (int32_t at = 0; at < capacity && at < MOST_DICTIONARY_ENTRIES; at++) {
        uint64_t entry[ENTRY_WORDS];
        if (!process_read(heap->process, dictionary + V8_ARRAY_DATA + index * V8_WORD, entry,
                          sizeof entry))
            break;
        if (v8_is_smi(entry[2]) && is_name_property(heap, entry[0], v8_smi(entry[2])))
            return entry[1];
        index += ENTRY_WORDS;
    }
    return 0;
}

/* The first fields are in the object itself. */
static uint64_t field_at(const v8_heap *heap, v8_object object, uint64_t index)
{
    process *process = heap->process;
    uint64_t size = read_number(process, object.map + MAP_SIZE_IN_WORDS, 1);
    index += read_number(process, object.map + v8_value(heap, V8_MAP_FIRST_PROPERTY), 1);
    return index < size ? v8_word(heap, object.address, index * V8_WORD)
                        : v8_word(heap, properties_of(heap, object),
                                  V8_ARRAY_DATA + (index - size) * V8_WORD);
}

/* Each descriptor has a key, details and a value. */
static uint64_t name_in_descriptors(const v8_heap *heap, v8_object closure, uint32_t count)
{
    uint64_t descriptors = v8_follow(heap, v8_field(heap, closure.map, V8_MAP_DESCRIPTORS)).address;
    for (uint64_t at = 0; descriptors && at < count && at < MOST_DESCRIPTORS; at++) {
        uint64_t entry[ENTRY_WORDS];
        if (!process_read(heap->process,
                          descriptors + v8_value(heap, V8_DESCRIPTORS_DATA) + at * sizeof entry,
                          entry, sizeof entry))
            break;
        int32_t details = v8_smi(entry[1]);
        if (is_name_property(heap, entry[0], details))
            return details & IS_IN_DESCRIPTOR
                       ? entry[2]
                       : field_at(heap, closure, details >> FIELD_INDEX_SHIFT & INDEX_MASK);
    }
    return 0;
}

uint64_t v8_closure_name(const v8_heap *heap, v8_object closure)
{
    uint32_t bits = v8_uint32(heap, closure.map, v8_value(heap, V8_MAP_BITS));
    uint64_t name = bits & MAP_IS_DICTIONARY
                        ? name_in_dictionary(heap, properties_of(heap, closure))
                        : name_in_descriptors(heap, closure, bits >> 10 & INDEX_MASK);
    return v8_string_length(heap, name) ? name : 0;
}
