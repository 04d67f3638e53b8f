#include "tools/snapshot/formats/hprof/objects.h"

#include "base/status.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct adder {
    java_heap *heap;
    builder *builder;
    unsigned id_size;
    const java_class *string;
    const java_class *mirror; /* java.lang.Class */
    bool has_next;            /* java.lang.ref.Reference has that field, at `next_offset` */
    uint32_t next_offset;
    const java_class *deallocator; /* of a direct buffer; NULL if it lacks the next two fields */
    uint32_t address_offset;
    uint32_t size_offset;
    uint32_t class_edge_name;
    uint32_t array_types[JAVA_TYPE_LIMIT];
    size_t classes_added;
    uint64_t classless; /* objects whose class the dump lacks */
} adder;

/* An object keeps its class alive, and so that class's loader. That matters only for a class that
 * could be unloaded, and elsewhere it would be a third of all the edges. */
static void refer_to_class(adder *adder, const java_class *owner)
{
    if (!owner->is_permanent)
        builder_add_reference(adder->builder, EDGE_INTERNAL, adder->class_edge_name,
                              owner->address);
}

/* Once the collector has queued a FinalReference, which sets its `next`, the referent is held until
 * its finalizer has run. `values` are the fields of java.lang.ref.Reference. */
static edge_kind kind_of_field(const adder *adder, const java_class *owner, field_role role,
                               cursor values)
{
    if (role == FIELD_REFERENT && owner->is_final_reference && adder->has_next) {
        cursor_skip(&values, adder->next_offset);
        return cursor_number(&values, adder->id_size) ? EDGE_PROPERTY : EDGE_WEAK;
    }
    return role == FIELD_REFERENT || role == FIELD_DISCOVERED ? EDGE_WEAK : EDGE_PROPERTY;
}

static void add_fields(adder *adder, const java_class *owner, const java_class *declarer,
                       cursor values)
{
    for (uint32_t at = 0; at < declarer->field_count; at++) {
        const reference_field *field =
            &adder->heap->classes.fields.items[declarer->first_field + at];
        uint64_t address = hprof_id_at(values.at + field->offset, adder->id_size);
        if (!address)
            continue;
        uint32_t target = builder_add_reference(
            adder->builder, kind_of_field(adder, owner, field->role, values), field->name, address);
        if (field->role == FIELD_STRING_VALUE && owner == adder->string)
            java_texts_mark(&adder->heap->texts, target, values.at, cursor_left(&values));
    }
}

static void add_classless(adder *adder, uint64_t size)
{
    adder->classless++;
    builder_add_object(adder->builder, NODE_OBJECT, builder_type(adder->builder, "(unknown class)"),
                       size);
}

/* Each block of native memory behind a direct ByteBuffer has one deallocator, however many buffers
 * share it. Its address is 0 once it has been freed. */
static void add_direct_memory(const adder *adder, cursor values)
{
    cursor address = values;
    cursor_skip(&address, adder->address_offset);
    cursor_skip(&values, adder->size_offset);
    uint64_t size = cursor_number(&values, 8);
    if (cursor_number(&address, 8) && size <= 2 * (uint64_t)INT32_MAX)
        adder->builder->graph->origin.extra_size += size;
}

static void add_instance(adder *adder, hprof_record *record)
{
    java_heap *heap = adder->heap;
    const java_class *owner = java_class_at(&heap->classes, record->class_address);
    size_t value_bytes = cursor_left(&record->body);
    if (!owner) {
        add_classless(adder, java_align(&heap->sizes, heap->sizes.header + value_bytes));
        return;
    }
    if (owner->value_bytes != value_bytes) {
        (void)FAIL(&heap->builder.failure, JITLAMP_ERROR_BAD_FILE,
                   "%s is damaged at byte %td: an object has %zu bytes of fields, and its class "
                   "has %" PRIu64,
                   heap->builder.path, record->body.at - heap->contents.input->data, value_bytes,
                   owner->value_bytes);
        return;
    }
    if (owner == adder->deallocator)
        add_direct_memory(adder, record->body);
    builder_add_object(adder->builder, owner == adder->string ? NODE_STRING : NODE_OBJECT,
                       owner->type, java_instance_size(&heap->sizes, owner));
    for (const java_class *declarer = owner;;
         declarer = &heap->classes.list.items[declarer->next_with_fields]) {
        add_fields(adder, owner, declarer, cursor_take(&record->body, declarer->own_value_bytes));
        if (declarer->next_with_fields == NO_CLASS)
            break;
    }
    refer_to_class(adder, owner);
}

/* An array of objects is marked as storage, so that a report names the collection that has it. */
static void add_object_array(adder *adder, const hprof_record *record)
{
    const java_class *owner = java_class_at(&adder->heap->classes, record->class_address);
    uint64_t size = java_array_size(&adder->heap->sizes, JAVA_OBJECT, record->length);
    if (owner)
        builder_add_object(adder->builder, NODE_OBJECT | NODE_OWNABLE, owner->type, size);
    else
        add_classless(adder, size);
    for (uint32_t index = 0; index < record->length; index++)
        builder_add_reference(
            adder->builder, EDGE_ELEMENT, index,
            hprof_id_at(record->body.at + (size_t)index * adder->id_size, adder->id_size));
    if (owner)
        refer_to_class(adder, owner);
}

/* HotSpot lists a few references of its own among the static fields, with names in angle brackets.
 */
static bool is_pseudo_field(const char *name)
{
    return *name == '<';
}

/* A class's object is a java.lang.Class with the static fields after it. */
static uint64_t class_size(adder *adder, const java_class *owner)
{
    java_heap *heap = adder->heap;
    uint64_t size =
        adder->mirror ? java_instance_size(&heap->sizes, adder->mirror) : heap->sizes.header;
    field_walk walk = java_static_fields(&heap->contents, owner);
    for (java_field field; java_next_field(&walk, &field);)
        if (!is_pseudo_field(hprof_string(&heap->contents, adder->builder, field.name_id)))
            size += java_type_size(field.type, heap->sizes.reference);
    return java_align(&heap->sizes, size);
}

static void add_class(adder *adder, const java_class *owner)
{
    static const char *const links[] = {"superclass", "class loader", "signers",
                                        "protection domain"};
    java_heap *heap = adder->heap;
    builder *builder = adder->builder;
    builder_add_object(builder, NODE_OBJECT, owner->own_type, class_size(adder, owner));
    field_walk walk = java_static_fields(&heap->contents, owner);
    for (java_field field; java_next_field(&walk, &field);) {
        if (field.type != JAVA_OBJECT || !field.value)
            continue;
        const char *name = hprof_string(&heap->contents, builder, field.name_id);
        builder_add_reference(builder, is_pseudo_field(name) ? EDGE_INTERNAL : EDGE_PROPERTY,
                              builder_name(builder, name), field.value);
    }
    cursor body = owner->body;
    cursor_skip(&body, 4);
    for (size_t at = 0; at < sizeof links / sizeof *links; at++)
        builder_add_reference(builder, EDGE_INTERNAL, builder_name(builder, links[at]),
                              cursor_number(&body, adder->id_size));
}

static adder adder_for(java_heap *heap)
{
    builder *builder = &heap->builder;
    adder adder = {.heap = heap,
                   .builder = builder,
                   .id_size = heap->contents.id_size,
                   .string = java_class_named(&heap->classes, builder, "java.lang.String"),
                   .mirror = java_class_named(&heap->classes, builder, "java.lang.Class"),
                   .class_edge_name = builder_name(builder, "class")};
    adder.has_next =
        java_field_offset(&heap->contents, builder,
                          java_class_named(&heap->classes, builder, "java.lang.ref.Reference"),
                          "next", JAVA_OBJECT, &adder.next_offset);
    const java_class *deallocator =
        java_class_named(&heap->classes, builder, "java.nio.DirectByteBuffer$Deallocator");
    if (java_field_offset(&heap->contents, builder, deallocator, "address", JAVA_LONG,
                          &adder.address_offset) &&
        java_field_offset(&heap->contents, builder, deallocator, "size", JAVA_LONG,
                          &adder.size_offset))
        adder.deallocator = deallocator;
    for (java_type type = JAVA_BOOLEAN; type < JAVA_TYPE_LIMIT; type++) {
        char name[sizeof "boolean[]"];
        snprintf(name, sizeof name, "%s[]", java_type_name(type));
        adder.array_types[type] = builder_type(builder, name);
    }
    return adder;
}

void java_objects_add(java_heap *heap, hprof_walk *walk)
{
    adder adder = adder_for(heap);
    for (hprof_record record; !heap->builder.failure.status && hprof_walk_next(walk, &record);) {
        if (record.tag == HPROF_INSTANCE)
            add_instance(&adder, &record);
        else if (record.tag == HPROF_PRIMITIVE_ARRAY)
            builder_add_object(adder.builder, NODE_OBJECT, adder.array_types[record.element_type],
                               java_array_size(&heap->sizes, record.element_type, record.length));
        else if (record.tag == HPROF_OBJECT_ARRAY)
            add_object_array(&adder, &record);
        else if (record.tag == HPROF_CLASS && adder.classes_added < heap->classes.list.count)
            add_class(&adder, &heap->classes.list.items[adder.classes_added++]);
    }
    if (adder.classless)
        builder_note(adder.builder,
                     "The dump lacks the classes of %" PRIu64
                     " objects, so their fields are unknown.",
                     adder.classless);
}
