/* LuaJIT's tables: an array for the keys from 0, and nodes for the rest. */
#include "luajit/layout.h"

#include <string.h>

size_t table_array_slots(const void *object)
{
    return ((const table *)object)->array_slots;
}

size_t table_hash_slots(const void *object)
{
    size_t mask = ((const table *)object)->node_mask;
    return mask ? mask + 1 : 0;
}

static value number_of(lua_slot key)
{
    double number;
    memcpy(&number, &key, sizeof number);
    if (number >= -0x1p53 && number <= 0x1p53 && number == (double)(int64_t)number)
        return (value){.kind = VALUE_INTEGER, .integer = (int64_t)number};
    return (value){.kind = VALUE_FLOAT, .number = number};
}

static value key_of(lua_slot key)
{
    if (slot_object(key))
        return (value){.kind = VALUE_OBJECT, .object = slot_object(key)};
    switch (slot_tag(key)) {
    case TAG_FALSE:
    case TAG_TRUE:
        return (value){.kind = VALUE_BOOLEAN, .integer = slot_tag(key) == TAG_TRUE};
    case TAG_POINTER:
        return (value){.kind = VALUE_POINTER};
    case TAG_INTEGER:
        return (value){.kind = VALUE_INTEGER, .integer = (int32_t)key};
    default:
        return number_of(key);
    }
}

/* The key of an empty node may have been freed. */
bool table_next(const void *object, size_t *slot, table_entry *entry)
{
    const table *table = object;
    while (*slot < table->array_slots) {
        size_t index = (*slot)++;
        if (slot_tag(table->array[index]) != TAG_NIL) {
            *entry = (table_entry){{.kind = VALUE_INTEGER, .integer = (int64_t)index},
                                   slot_object(table->array[index])};
            return true;
        }
    }
    for (size_t end = table->array_slots + table_hash_slots(table); *slot < end;) {
        const node *node = &table->nodes[(*slot)++ - table->array_slots];
        if (slot_tag(node->value) != TAG_NIL) {
            *entry = (table_entry){key_of(node->key), slot_object(node->value)};
            return true;
        }
    }
    return false;
}
