/* A table opens with 32-bit words: the count, and where each type's record starts. The count's top
 * byte is zero, so no table equals a path. A record is kind, name, size, target, part count, parts.
 */
#include "runtime/code/types.h"

static void pack_type(buffer *out, const jitlamp_type *type)
{
    buffer_u8(out, type->kind);
    buffer_string(out, type->name);
    buffer_uleb(out, type->byte_size);
    buffer_uleb(out, type->target);
    buffer_uleb(out, type->member_count + type->enumerator_count);
    for (size_t index = 0; index < type->member_count; index++) {
        buffer_string(out, type->members[index].name);
        buffer_uleb(out, type->members[index].type);
        buffer_uleb(out, type->members[index].offset);
    }
    for (size_t index = 0; index < type->enumerator_count; index++) {
        buffer_string(out, type->enumerators[index].name);
        pack_signed(out, type->enumerators[index].value);
    }
}

type_table *types_pack(packer *packer, const jitlamp_type *types, size_t count)
{
    /* It is packed behind the function so far, and taken off again. */
    buffer *out = packer->out;
    size_t start = out->size;
    buffer_u32(out, (uint32_t)count);
    buffer_zeros(out, count * sizeof(uint32_t));
    for (size_t index = 0; index < count && !out->failed; index++) {
        uint32_t record = (uint32_t)(out->size - start);
        memcpy(out->data + start + (1 + index) * sizeof record, &record, sizeof record);
        pack_type(out, &types[index]);
    }
    type_table *table =
        out->failed ? NULL : packer_acquire(packer, out->data + start, out->size - start);
    out->size = start;
    return table;
}

static uint32_t word(const type_table *table, uint32_t index)
{
    uint32_t value;
    memcpy(&value, table->bytes + index * sizeof value, sizeof value);
    return value;
}

uint32_t types_count(const type_table *table)
{
    return word(table, 0);
}

type_fields types_unpack(const type_table *table, uint32_t number)
{
    const uint8_t *in = (const uint8_t *)table->bytes + word(table, number);
    type_fields type = {.kind = (jitlamp_type_kind)*in++};
    type.name = read_string(&in);
    type.byte_size = (uint32_t)uleb_read(&in);
    type.target = (uint32_t)uleb_read(&in);
    type.part_count = uleb_read(&in);
    type.parts = in;
    return type;
}

jitlamp_member types_next_member(const uint8_t **parts)
{
    jitlamp_member member = {.name = read_string(parts)};
    member.type = (uint32_t)uleb_read(parts);
    member.offset = (uint32_t)uleb_read(parts);
    return member;
}

jitlamp_enumerator types_next_enumerator(const uint8_t **parts)
{
    jitlamp_enumerator enumerator = {.name = read_string(parts)};
    enumerator.value = read_signed(parts);
    return enumerator;
}
