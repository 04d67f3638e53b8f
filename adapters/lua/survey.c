/* One pass over the collector's list finds what needs a name. A second offers each the names of the
 * variables and fields that hold it. The choice does not depend on their order, so two snapshots
 * agree. */
#include "survey.h"

#include "names.h"

#include <string.h>

enum {
    RANK_PLAIN = 1,
    RANK_CAPITALISED,
    RANK_REGISTERED, /* as by luaL_newmetatable */
    RANK_OWN,        /* in the metatable's __name */
    MAX_NAME_BYTES = 64
};

typedef struct survey {
    visitor visitor;
    const vm *vm;
    labels *labels;
} survey;

static bool is_string(const void *object)
{
    return object && object_kind_of(object) == OBJECT_STRING;
}

static bool is_table(const void *object)
{
    return object && object_kind_of(object) == OBJECT_TABLE;
}

static bool is_identifier(text word)
{
    return word.length && word.length <= MAX_NAME_BYTES && word.bytes[0] > '9' &&
           strspn(word.bytes, IDENTIFIER_CHARACTERS) == word.length;
}

static void offer(label *label, const char *name, uint8_t rank)
{
    if (rank > label->rank || (rank == label->rank && strcmp(name, label->name) < 0)) {
        label->name = name;
        label->rank = rank;
    }
}

static void note_identifier(labels *labels, const void *object)
{
    if (is_string(object) && is_identifier(string_text(object)))
        labels_add(labels, object);
}

/* LuaJIT keeps a constructor's keys and values in a template, a table among the constants. */
static void note_constant(visitor *self, jitlamp_heap_edge_kind edge, const char *name,
                          const void *target)
{
    (void)edge;
    (void)name;
    labels *labels = ((survey *)self)->labels;
    note_identifier(labels, target);
    if (labels->omits_data && is_string(target))
        names_note_tags(labels, string_text(target).bytes);
    table_entry entry;
    for (size_t slot = 0; is_table(target) && table_next(target, &slot, &entry);) {
        note_identifier(labels, entry.key.object);
        note_identifier(labels, entry.object);
    }
}

static void read_metafield(label *metatable, text key, const void *field)
{
    if (strlen(key.bytes) != key.length)
        return;
    if (is_table(field) && !strcmp(key.bytes, "__index"))
        metatable->index = field;
    if (!is_string(field))
        return;
    text content = string_text(field);
    if (!strcmp(key.bytes, "__mode")) {
        metatable->has_weak_keys = strchr(content.bytes, 'k');
        metatable->has_weak_values = strchr(content.bytes, 'v');
    } else if (content.length && (!strcmp(key.bytes, "__name") || !strcmp(key.bytes, "_name"))) {
        if (!metatable->own_name ||
            strcmp(content.bytes, string_text(metatable->own_name).bytes) < 0)
            metatable->own_name = field;
    }
}

/* The chunk that spelled the names of a module's or a class's functions is freed once it has run.
 */
static void note_methods(labels *labels, const void *table)
{
    label *label = labels_add(labels, table);
    if (!label || label->are_methods_noted || labels->omits_data)
        return;
    label->are_methods_noted = true;
    table_entry entry;
    for (size_t slot = table_array_slots(table); table_next(table, &slot, &entry);)
        if (entry.object && object_kind_of(entry.object) == OBJECT_FUNCTION)
            note_identifier(labels, entry.key.object);
}

static void note_modules(const survey *survey)
{
    const void *registry = vm_registry(survey->vm);
    table_entry entry, module;
    for (size_t slot = 0; table_next(registry, &slot, &entry);) {
        bool is_loaded = is_string(entry.key.object) && is_table(entry.object) &&
                         !strcmp(string_text(entry.key.object).bytes, "_LOADED");
        for (size_t index = 0; is_loaded && table_next(entry.object, &index, &module);)
            if (is_table(module.object))
                note_methods(survey->labels, module.object);
    }
}

static void note_metatable(labels *labels, const void *table, object_kind user)
{
    label *metatable = labels_add(labels, table);
    if (!metatable)
        return;
    metatable->is_for_userdata |= user == OBJECT_USERDATA;
    if (metatable->is_read)
        return;
    metatable->is_read = true;
    table_entry entry;
    for (size_t slot = table_array_slots(table); table_next(table, &slot, &entry);)
        if (is_string(entry.key.object) && string_text(entry.key.object).bytes[0] == '_')
            read_metafield(metatable, string_text(entry.key.object), entry.object);
    if (metatable->index)
        note_methods(labels, metatable->index);
}

static void note_object(const void *object, void *context)
{
    survey *survey = context;
    object_kind kind = object_kind_of(object);
    if (kind == OBJECT_PROTOTYPE) {
        labels_add(survey->labels, object);
        if (!survey->labels->omits_data || source_file_of(object, true))
            object_references(survey->vm, object, &survey->visitor);
    } else if (kind == OBJECT_FUNCTION && !function_prototype(object)) {
        labels_add(survey->labels, object);
    } else if (object_metatable(object)) {
        note_metatable(survey->labels, object_metatable(object), kind);
    }
}

static bool says_nothing_of_a_class(const char *name)
{
    static const char *const words[] = {"M",     "_M", "_ENV", "_G",        "cls",  "class",
                                        "super", "mt", "meta", "metatable", "self", "base"};
    for (size_t index = 0; index < sizeof words / sizeof *words; index++)
        if (!strcmp(name, words[index]))
            return true;
    return !strncmp(name, "__", 2);
}

static void offer_holder(labels *labels, const char *name, const void *target)
{
    object_kind kind = object_kind_of(target);
    if (kind != OBJECT_TABLE && kind != OBJECT_FUNCTION)
        return;
    const void *prototype = kind == OBJECT_FUNCTION ? function_prototype(target) : NULL;
    label *label = labels_find(labels, prototype ? prototype : target);
    if (label && name[0] != '(' && !(kind == OBJECT_TABLE && says_nothing_of_a_class(name)))
        offer(label, name, name[0] >= 'A' && name[0] <= 'Z' ? RANK_CAPITALISED : RANK_PLAIN);
}

static void offer_variable(visitor *self, jitlamp_heap_edge_kind edge, const char *name,
                           const void *target)
{
    if (target && edge == JITLAMP_HEAP_VARIABLE)
        offer_holder(((survey *)self)->labels, name, target);
}

static void offer_names(const void *object, void *context)
{
    survey *survey = context;
    if (!is_table(object)) {
        object_references(survey->vm, object, &survey->visitor);
        return;
    }
    table_entry entry;
    for (size_t slot = table_array_slots(object); table_next(object, &slot, &entry);) {
        const void *key = entry.key.object;
        if (entry.object && key && labels_find(survey->labels, key) && is_string(key))
            offer_holder(survey->labels, string_text(key).bytes, entry.object);
    }
}

/* A name is no data if the source spells it. */
static bool may_name(const survey *survey, const void *string)
{
    return !survey->labels->omits_data || labels_find(survey->labels, string);
}

/* C code registers its types of userdata. */
static void offer_registered_names(const survey *survey)
{
    const void *registry = vm_registry(survey->vm);
    table_entry entry;
    for (size_t slot = table_array_slots(registry); table_next(registry, &slot, &entry);) {
        label *label = is_table(entry.object) ? labels_find(survey->labels, entry.object) : NULL;
        if (label && is_string(entry.key.object) &&
            (label->is_for_userdata || may_name(survey, entry.key.object)))
            offer(label, string_text(entry.key.object).bytes, RANK_REGISTERED);
    }
}

static void offer_own_names(const survey *survey)
{
    for (size_t index = 0; index < survey->labels->capacity; index++) {
        label *label = &survey->labels->slots[index];
        if (label->own_name && may_name(survey, label->own_name))
            offer(label, string_text(label->own_name).bytes, RANK_OWN);
    }
}

bool survey_heap(const vm *vm, labels *labels)
{
    survey survey = {{note_constant, labels->omits_data}, vm, labels};
    vm_each_object(vm, note_object, &survey);
    note_modules(&survey);
    survey.visitor.visit = offer_variable;
    vm_each_object(vm, offer_names, &survey);
    offer_registered_names(&survey);
    offer_own_names(&survey);
    return !labels->lacks_memory;
}
