/* A unit has each type that its functions reach, once, after the last function. So erasing a
 * function takes no type away from its neighbours. A queue stands in for recursion. */
#include "runtime/emit/references.h"

#include "format/dwarf.h"
#include "runtime/emit/abbrevs.h"

typedef struct pending_reference {
    uint32_t at;   /* in the entries */
    uint32_t slot; /* of its type, from 1; 0 if the field holds an entry's offset already */
} pending_reference;

typedef struct queued_type {
    const type_table *table;
    uint32_t number;
} queued_type;

/* A slot is 0 for a type that nothing has reached, then this, and then the entry's offset. That is
 * never 0, because a function comes first. */
#define QUEUED UINT32_MAX

static void refer(object_writer *writer, uint32_t slot, size_t entry)
{
    buffer_append(&writer->scopes[SCOPE_REFERENCES],
                  &(pending_reference){(uint32_t)writer->entries.size, slot},
                  sizeof(pending_reference));
    buffer_u32(&writer->entries, (uint32_t)entry);
}

void references_to_entry(object_writer *writer, size_t entry)
{
    refer(writer, 0, entry);
}

static uint32_t *slot_at(object_writer *writer, uint32_t slot)
{
    return &BUFFER_ITEMS(&writer->scopes[SCOPE_TYPE_SLOTS], uint32_t)[slot - 1];
}

static uint32_t slot_of(const type_table *table, uint32_t number)
{
    return table->index_in_unit + number - 1;
}

static bool enter_table(object_writer *writer, type_table *table)
{
    buffer *slots = &writer->scopes[SCOPE_TYPE_SLOTS];
    size_t first = 1 + BUFFER_COUNT(slots, uint32_t);
    if (!buffer_reserve(&writer->scopes[SCOPE_TABLES], sizeof(type_table *)) ||
        !buffer_zeros(slots, types_count(table) * sizeof(uint32_t)))
        return false;
    buffer_pointer(&writer->scopes[SCOPE_TABLES], table);
    table->index_in_unit = (uint32_t)first;
    writer->has_types = true;
    return true;
}

void references_to_type(object_writer *writer, const type_table *table, uint32_t number)
{
    if (!table->index_in_unit && !enter_table(writer, (type_table *)table))
        return;
    uint32_t *slot = slot_at(writer, slot_of(table, number));
    if (!*slot) {
        *slot = QUEUED;
        buffer_append(&writer->scopes[SCOPE_TYPE_QUEUE], &(queued_type){table, number},
                      sizeof(queued_type));
    }
    refer(writer, slot_of(table, number), 0);
}

static void write_scalar(buffer *out, const type_fields *type)
{
    static const uint8_t encodings[] = {[JITLAMP_TYPE_SIGNED] = DW_ATE_signed,
                                        [JITLAMP_TYPE_UNSIGNED] = DW_ATE_unsigned,
                                        [JITLAMP_TYPE_FLOAT] = DW_ATE_float,
                                        [JITLAMP_TYPE_BOOLEAN] = DW_ATE_boolean,
                                        [JITLAMP_TYPE_CHARACTER] = DW_ATE_signed_char};
    bool is_wide = type->kind == JITLAMP_TYPE_CHARACTER && type->byte_size > 1;
    buffer_u8(out, ABBREV_SCALAR);
    buffer_string(out, type->name);
    buffer_uleb(out, type->byte_size);
    buffer_u8(out, is_wide ? DW_ATE_UTF : encodings[type->kind]);
}

/* In C, a pointer or an array has a name only through a typedef. */
static void write_derived(object_writer *writer, const type_table *table, const type_fields *type)
{
    buffer *out = &writer->entries;
    if (*type->name) {
        buffer_u8(out, ABBREV_TYPEDEF);
        buffer_string(out, type->name);
        references_to_entry(writer, out->size + sizeof(uint32_t));
    }
    if (type->kind == JITLAMP_TYPE_POINTER) {
        buffer_u8(out, ABBREV_POINTER + (type->target ? ABBREV_WITH_TYPE : 0));
        buffer_uleb(out, type->byte_size);
        if (type->target)
            references_to_type(writer, table, type->target);
        return;
    }
    buffer_u8(out, ABBREV_ARRAY);
    references_to_type(writer, table, type->target);
    buffer_u8(out, ABBREV_SUBRANGE);
    buffer_uleb(out, type->byte_size / types_unpack(table, type->target).byte_size);
    buffer_u8(out, 0);
}

static void write_part(object_writer *writer, const type_table *table, type_fields *type)
{
    buffer *out = &writer->entries;
    if (type->kind == JITLAMP_TYPE_ENUM) {
        jitlamp_enumerator enumerator = types_next_enumerator(&type->parts);
        buffer_u8(out, ABBREV_ENUMERATOR);
        buffer_string(out, enumerator.name);
        buffer_sleb(out, enumerator.value);
        return;
    }
    jitlamp_member member = types_next_member(&type->parts);
    buffer_u8(out, ABBREV_MEMBER);
    buffer_string(out, member.name);
    references_to_type(writer, table, member.type);
    buffer_uleb(out, member.offset);
}

static void write_record(object_writer *writer, const type_table *table, type_fields *type)
{
    buffer *out = &writer->entries;
    bool is_union = type->kind == JITLAMP_TYPE_UNION;
    if (!type->byte_size && !type->part_count && *type->name) {
        buffer_u8(out, is_union ? ABBREV_OPAQUE_UNION : ABBREV_OPAQUE_STRUCT);
        buffer_string(out, type->name);
        return;
    }
    unsigned code = is_union ? ABBREV_UNION : ABBREV_STRUCT;
    buffer_u8(out, (type->kind == JITLAMP_TYPE_ENUM ? ABBREV_ENUM : code) +
                       (*type->name ? ABBREV_WITH_NAME : 0) +
                       (type->target ? ABBREV_WITH_TYPE : 0) +
                       (type->part_count ? ABBREV_WITH_CHILDREN : 0));
    if (*type->name)
        buffer_string(out, type->name);
    buffer_uleb(out, type->byte_size);
    if (type->target)
        references_to_type(writer, table, type->target);
    for (size_t left = type->part_count; left; left--)
        write_part(writer, table, type);
    if (type->part_count)
        buffer_u8(out, 0);
}

static void write_types(object_writer *writer)
{
    const buffer *queue = &writer->scopes[SCOPE_TYPE_QUEUE];
    const buffer *out = &writer->entries;
    for (size_t index = 0; index < BUFFER_COUNT(queue, queued_type); index++) {
        if (out->failed || out->size > OBJECT_MAX_BYTES)
            return;
        queued_type next = BUFFER_ITEMS(queue, queued_type)[index];
        type_fields type = types_unpack(next.table, next.number);
        *slot_at(writer, slot_of(next.table, next.number)) = (uint32_t)writer->entries.size;
        if (type.kind < JITLAMP_TYPE_POINTER)
            write_scalar(&writer->entries, &type);
        else if (type.kind <= JITLAMP_TYPE_ARRAY)
            write_derived(writer, next.table, &type);
        else
            write_record(writer, next.table, &type);
    }
}

void references_resolve(object_writer *writer, uint32_t base)
{
    write_types(writer);
    buffer *references = &writer->scopes[SCOPE_REFERENCES];
    size_t count = writer->entries.failed ? 0 : BUFFER_COUNT(references, pending_reference);
    for (size_t index = 0; index < count; index++) {
        pending_reference next = BUFFER_ITEMS(references, pending_reference)[index];
        uint32_t entry;
        memcpy(&entry, writer->entries.data + next.at, sizeof entry);
        entry = base + (next.slot ? *slot_at(writer, next.slot) : entry);
        memcpy(writer->entries.data + next.at, &entry, sizeof entry);
    }
    buffer *tables = &writer->scopes[SCOPE_TABLES];
    for (size_t index = 0; index < BUFFER_COUNT(tables, type_table *); index++)
        BUFFER_ITEMS(tables, type_table *)[index]->index_in_unit = 0;
    references->size = tables->size = 0;
    writer->scopes[SCOPE_TYPE_SLOTS].size = writer->scopes[SCOPE_TYPE_QUEUE].size = 0;
}
