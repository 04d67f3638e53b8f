/* A table's class is the name of its metatable. A record without one is named by its fields, as
 * DevTools names a plain object. */
#include "names.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_RECORD_SLOTS = 16,
    MAX_FIELDS_SHOWN = 4 /* of at most 64 bytes each, so they fit the room */
};

static const char *label_name(const labels *labels, const void *object)
{
    const label *label = object ? labels_find(labels, object) : NULL;
    return label ? label->name : NULL;
}

/* Of a metatable's name and that of its __index, the better. */
static const char *class_name(const labels *labels, const void *object)
{
    const void *table = object_metatable(object);
    const label *metatable = table ? labels_find(labels, table) : NULL;
    if (!metatable)
        return NULL;
    const label *index = metatable->index ? labels_find(labels, metatable->index) : NULL;
    return index && index->rank > metatable->rank ? index->name : metatable->name;
}

static void insert_in_order(const char **fields, size_t count, const char *field)
{
    for (; count && strcmp(fields[count - 1], field) > 0; count--)
        fields[count] = fields[count - 1];
    fields[count] = field;
}

/* The keys that are identifiers, in order, or none if most keys are data. */
static size_t record_fields(const labels *labels, const void *table, const char **fields)
{
    size_t count = 0, others = 0;
    table_entry entry;
    for (size_t slot = table_array_slots(table); table_next(table, &slot, &entry);) {
        const void *key = entry.key.object;
        if (key && object_kind_of(key) == OBJECT_STRING && labels_find(labels, key))
            insert_in_order(fields, count++, string_text(key).bytes);
        else
            others++;
    }
    return count >= others ? count : 0;
}

static const char *table_name(const labels *labels, const void *table, name_room *room)
{
    const char *fields[MAX_RECORD_SLOTS];
    size_t count =
        table_hash_slots(table) <= MAX_RECORD_SLOTS ? record_fields(labels, table, fields) : 0;
    if (!count)
        return "table";
    char *end = room->bytes;
    for (size_t index = 0; index < count && index < MAX_FIELDS_SHOWN; index++)
        end = stpcpy(stpcpy(end, index ? ", " : "{"), fields[index]);
    stpcpy(end, count > MAX_FIELDS_SHOWN ? ", ...}" : "}");
    return room->bytes;
}

const void *defining_prototype(const vm *vm, const void *object)
{
    if (object_kind_of(object) == OBJECT_THREAD && object != vm_main_thread(vm))
        object = thread_body(object);
    return object && object_kind_of(object) == OBJECT_FUNCTION ? function_prototype(object) : NULL;
}

static const char *with_source_location(const labels *labels, const char *name,
                                        const void *prototype, name_room *room)
{
    const char *chunk = source_file_of(prototype, labels->omits_data);
    if (!chunk)
        chunk = prototype_chunk(prototype) ? "(string)" : "?";
    size_t length = strlen(chunk), most = sizeof room->bytes - 100;
    int line = prototype_line(prototype);
    (void)snprintf(room->bytes, sizeof room->bytes, line < 0 ? "%.64s" : "%.64s %s:%d", name,
                   chunk + (length > most ? length - most : 0), line);
    return room->bytes;
}

static const char *prototype_name(const labels *labels, const void *prototype, name_room *room)
{
    const char *name = label_name(labels, prototype);
    return with_source_location(labels, name ? name : "function", prototype, room);
}

static const char *function_name(const labels *labels, const void *function, name_room *room)
{
    if (function_prototype(function))
        return prototype_name(labels, function_prototype(function), room);
    const char *name = label_name(labels, function);
    return name ? name : "C function";
}

static const char *thread_name(const vm *vm, const labels *labels, const void *thread,
                               name_room *room)
{
    const void *prototype = defining_prototype(vm, thread);
    return prototype ? with_source_location(labels, "coroutine", prototype, room) : "coroutine";
}

/* The tag after the first `struct`, `union` or `enum` in the text; or NULL. */
static const char *next_tag(const char *text)
{
    static const char *const words[] = {"struct ", "union ", "enum "};
    for (; *text; text++)
        for (size_t index = 0; index < sizeof words / sizeof *words; index++)
            if (*text == *words[index] && !strncmp(text, words[index], strlen(words[index])))
                return text + strlen(words[index]);
    return NULL;
}

/* A tag is only a part of a string, so its label is under a hash, which is odd and so no object. */
static const void *key_of_tag(const char *tag)
{
    uintptr_t hash = 0;
    for (size_t at = 0, length = strspn(tag, IDENTIFIER_CHARACTERS); at < length; at++)
        hash = (hash ^ (unsigned char)tag[at]) * 0x100000001b3U;
    return (const void *)(hash << 1 | 1);
}

void names_note_tags(labels *labels, const char *constant)
{
    for (const char *tag = constant; (tag = next_tag(tag));)
        labels_add(labels, key_of_tag(tag));
}

/* A type with no tag goes by a number. */
static bool is_tag_spelled(const labels *labels, const char *name)
{
    const char *tag = next_tag(name);
    return !tag || (*tag >= '0' && *tag <= '9') || labels_find(labels, key_of_tag(tag));
}

const char *name_of(const vm *vm, const labels *labels, const void *object, name_room *room)
{
    if (object == vm_globals(vm))
        return "_G";
    if (object == vm_registry(vm))
        return "registry";
    const char *name = class_name(labels, object);
    if (name)
        return name;
    switch (object_kind_of(object)) {
    case OBJECT_TABLE:
        return table_name(labels, object, room);
    case OBJECT_FUNCTION:
        return function_name(labels, object, room);
    case OBJECT_PROTOTYPE:
        return prototype_name(labels, object, room);
    case OBJECT_THREAD:
        return object == vm_main_thread(vm) ? "main thread" : thread_name(vm, labels, object, room);
    case OBJECT_CDATA:
        cdata_name(vm, object, room->bytes, sizeof room->bytes);
        return labels->omits_data && !is_tag_spelled(labels, room->bytes) ? "cdata" : room->bytes;
    case OBJECT_UPVALUE:
        return "upvalue";
    case OBJECT_TRACE:
        return "trace";
    default:
        return "userdata";
    }
}
