/* Lua 5.4's tables: an array for the keys from 1, and nodes for the rest. */
#include "lua54/layout.h"

/* The length operator may lower the limit. The true size is then the next power of two. */
size_t table_array_slots(const void *object)
{
    const table *table = object;
    size_t limit = table->array_limit;
    if (!(table->flags & TABLE_LIMIT_IS_A_HINT) || !(limit & (limit - 1)))
        return limit;
    return (size_t)1 << (64 - __builtin_clzll(limit));
}

size_t table_hash_slots(const void *object)
{
    const table *table = object;
    return table->free_node ? (size_t)1 << table->log_node_count : 0;
}

static value key_of(const node *node)
{
    if (node->key_tag & TAG_IS_OBJECT)
        return (value){.kind = VALUE_OBJECT, .object = node->key.object};
    switch (node->key_tag) {
    case TAG_FALSE:
    case TAG_TRUE:
        return (value){.kind = VALUE_BOOLEAN, .integer = node->key_tag == TAG_TRUE};
    case TAG_INTEGER:
        return (value){.kind = VALUE_INTEGER, .integer = node->key.integer};
    case TAG_FLOAT:
        return (value){.kind = VALUE_FLOAT, .number = node->key.number};
    default:
        return (value){.kind = VALUE_POINTER};
    }
}

/* The key of an empty node may have been freed. */
bool table_next(const void *object, size_t *slot, table_entry *entry)
{
    const table *table = object;
    size_t array_slots = table_array_slots(table);
    while (*slot < array_slots) {
        const struct lua_slot *element = &table->array[(*slot)++];
        if (element->tag & TAG_TYPE_BITS) {
            *entry = (table_entry){{.kind = VALUE_INTEGER, .integer = (int64_t)*slot},
                                   slot_object(element)};
            return true;
        }
    }
    for (size_t end = array_slots + table_hash_slots(table); *slot < end;) {
        const node *node = &table->nodes[(*slot)++ - array_slots];
        if (node->value_tag & TAG_TYPE_BITS) {
            *entry = (table_entry){key_of(node),
                                   node->value_tag & TAG_IS_OBJECT ? node->value.object : NULL};
            return true;
        }
    }
    return false;
}
