/* Describes Lua's objects to the heap writer. An address is soon reused and an object has no spare
 * word, so none gets an id, and the file says that its ids are not stable. */
#include "snapshot.h"

#include "names.h"
#include "survey.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct snapshot {
    visitor visitor;
    jitlamp_heap_writer *writer;
    lua_State *state;
    vm *vm; /* also stands for the state's own memory in the graph */
    labels labels;
} snapshot;

static void report(visitor *self, jitlamp_heap_edge_kind edge, const char *name, const void *target)
{
    jitlamp_heap_field(((snapshot *)self)->writer, edge, name, target);
}

/* Strings are values to a weak table, and are never removed from it. */
static bool is_weakly_held(const void *object, bool is_in_weak_slot)
{
    return is_in_weak_slot && object && object_kind_of(object) != OBJECT_STRING;
}

static int spell_key(value key, char *bytes, size_t room)
{
    switch (key.kind) {
    case VALUE_BOOLEAN:
        return snprintf(bytes, room, key.integer ? "[true]" : "[false]");
    case VALUE_INTEGER:
        return snprintf(bytes, room, "[%" PRId64 "]", key.integer);
    case VALUE_FLOAT:
        return snprintf(bytes, room, "[%.14g]", key.number);
    default:
        return snprintf(bytes, room, "[light userdata]");
    }
}

/* The writer never hides an index, so a number that may be data has to be reported as a key. */
static void report_value(const snapshot *snapshot, jitlamp_heap_edge_kind edge, value key,
                         bool is_position, const void *target)
{
    if (key.kind == VALUE_INTEGER && key.integer >= 0 &&
        (is_position || !snapshot->labels.omits_data)) {
        jitlamp_heap_element(snapshot->writer, edge, (uint64_t)key.integer, target);
    } else if (!key.object) {
        char bytes[40];
        size_t length = (size_t)spell_key(key, bytes, sizeof bytes);
        jitlamp_heap_key(snapshot->writer, edge, bytes, length, target);
    } else if (object_kind_of(key.object) != OBJECT_STRING) {
        jitlamp_heap_field(snapshot->writer,
                           edge == JITLAMP_HEAP_WEAK ? edge : JITLAMP_HEAP_INTERNAL, "value",
                           target);
    } else if (labels_find(&snapshot->labels, key.object)) {
        jitlamp_heap_field(snapshot->writer, edge, string_text(key.object).bytes, target);
    } else {
        text name = string_text(key.object);
        jitlamp_heap_key(snapshot->writer, edge, name.bytes, name.length, target);
    }
}

static void report_entries(const snapshot *snapshot, const void *table)
{
    const void *metatable = object_metatable(table);
    const label *mode = metatable ? labels_find(&snapshot->labels, metatable) : NULL;
    table_entry entry;
    int64_t list_length = 0; /* of the keys 1, 2, 3... that have come in order */
    for (size_t slot = 0; table_next(table, &slot, &entry);) {
        bool is_position = entry.key.kind == VALUE_INTEGER && entry.key.integer == list_length + 1;
        list_length += is_position;
        bool is_key_weak = mode && is_weakly_held(entry.key.object, mode->has_weak_keys);
        bool is_value_weak = mode && is_weakly_held(entry.object, mode->has_weak_values);
        if (is_key_weak && !is_value_weak && runtime_has_ephemerons) {
            jitlamp_heap_weak_entry(snapshot->writer, entry.key.object, entry.object);
            continue;
        }
        jitlamp_heap_field(snapshot->writer,
                           is_key_weak ? JITLAMP_HEAP_WEAK : JITLAMP_HEAP_INTERNAL, "key",
                           entry.key.object);
        if (entry.object)
            report_value(snapshot, is_value_weak ? JITLAMP_HEAP_WEAK : JITLAMP_HEAP_PROPERTY,
                         entry.key, is_position, entry.object);
    }
}

static jitlamp_heap_kind heap_kind(object_kind kind)
{
    switch (kind) {
    case OBJECT_FUNCTION:
        return JITLAMP_HEAP_FUNCTION;
    case OBJECT_PROTOTYPE:
    case OBJECT_TRACE:
        return JITLAMP_HEAP_CODE;
    case OBJECT_UPVALUE:
        return JITLAMP_HEAP_SYSTEM;
    default:
        return JITLAMP_HEAP_OBJECT;
    }
}

static void report_location(const snapshot *snapshot, const void *object)
{
    const void *prototype = defining_prototype(snapshot->vm, object);
    const char *file = prototype ? source_file_of(prototype, snapshot->labels.omits_data) : NULL;
    if (file && prototype_line(prototype) >= 0)
        jitlamp_heap_location(snapshot->writer, file, (uint32_t)prototype_line(prototype));
}

static void describe_object(snapshot *snapshot, const void *object)
{
    object_kind kind = object_kind_of(object);
    size_t size = object_size(snapshot->vm, object);
    if (kind == OBJECT_STRING) {
        text content = string_text(object);
        jitlamp_heap_string(snapshot->writer, content.bytes, content.length, size, 0);
        return;
    }
    name_room room;
    jitlamp_heap_object(snapshot->writer, heap_kind(kind),
                        name_of(snapshot->vm, &snapshot->labels, object, &room), size, 0);
    report_location(snapshot, object);
    visit_internal(&snapshot->visitor, "metatable", object_metatable(object));
    if (kind == OBJECT_TABLE)
        report_entries(snapshot, object);
    else
        object_references(snapshot->vm, object, &snapshot->visitor);
}

static jitlamp_status describe(void *context, jitlamp_heap_writer *writer, const void *object)
{
    snapshot *snapshot = context;
    snapshot->writer = writer;
    if (object == snapshot->vm) {
        jitlamp_heap_object(writer, JITLAMP_HEAP_NATIVE, "Lua state", vm_size(snapshot->vm), 0);
        vm_references(snapshot->vm, &snapshot->visitor);
    } else {
        describe_object(snapshot, object);
    }
    return JITLAMP_OK;
}

static jitlamp_status roots(void *context, jitlamp_heap_writer *writer)
{
    const snapshot *snapshot = context;
    const vm *vm = snapshot->vm;
    jitlamp_heap_field(writer, JITLAMP_HEAP_PROPERTY, "_G", vm_globals(vm));
    jitlamp_heap_field(writer, JITLAMP_HEAP_INTERNAL, "main thread", vm_main_thread(vm));
    if (snapshot->state != vm_main_thread(vm))
        jitlamp_heap_field(writer, JITLAMP_HEAP_INTERNAL, "running", snapshot->state);
    if (vm_registry(vm) != vm_globals(vm))
        jitlamp_heap_field(writer, JITLAMP_HEAP_INTERNAL, "registry", vm_registry(vm));
    jitlamp_heap_field(writer, JITLAMP_HEAP_INTERNAL, "state", vm);
    return JITLAMP_OK;
}

jitlamp_status snapshot_write(lua_State *state, const char *path, uint64_t flags,
                              jitlamp_error *error)
{
    bool omits_data = flags & JITLAMP_HEAP_OMIT_STRINGS;
    snapshot snapshot = {.visitor = {report, omits_data},
                         .state = state,
                         .vm = vm_open(state),
                         .labels.omits_data = omits_data};
    jitlamp_heap_options options = {.size = sizeof options,
                                    .flags = flags,
                                    .roots = roots,
                                    .describe = describe,
                                    .context = &snapshot,
                                    .path = path,
                                    .note = runtime_size_note,
                                    .resident_bytes = jitlamp_heap_resident_bytes()};
    *error = (jitlamp_error){JITLAMP_ERROR_NO_MEMORY, "not enough memory"};
    jitlamp_status status = snapshot.vm && survey_heap(snapshot.vm, &snapshot.labels)
                                ? jitlamp_heap_write(&options, error)
                                : error->status;
    labels_release(&snapshot.labels);
    vm_close(snapshot.vm);
    return status;
}
