/* A description's types as they are kept: one packed table, which equal descriptions share. */
#ifndef JITLAMP_CODE_TYPES_H
#define JITLAMP_CODE_TYPES_H

#include "runtime/code/packer.h"

#include <jitlamp/code.h>

typedef shared type_table;

typedef struct type_fields {
    jitlamp_type_kind kind;
    const char *name; /* empty for none */
    uint32_t byte_size;
    uint32_t target;
    size_t part_count; /* members or enumerators */
    const uint8_t *parts;
} type_fields;

/* NULL if memory ran out, which the packer then knows. */
type_table *types_pack(packer *packer, const jitlamp_type *types, size_t count)
    INTERNAL(types_pack);

uint32_t types_count(const type_table *table) INTERNAL(types_count);

/* `number` is from 1. */
type_fields types_unpack(const type_table *table, uint32_t number) INTERNAL(types_unpack);
jitlamp_member types_next_member(const uint8_t **parts) INTERNAL(types_next_member);
jitlamp_enumerator types_next_enumerator(const uint8_t **parts) INTERNAL(types_next_enumerator);

#endif
