/* The intermediate form of a trace. */
#ifndef JITLAMP_LUA_LUAJIT_INSTRUCTIONS_H
#define JITLAMP_LUA_LUAJIT_INSTRUCTIONS_H

#include "luajit/layout.h"

#include <string.h>

enum {
    OPCODE_LAST_COMPARISON = 9,
    OPCODE_LOOP = 17,
    OPCODE_OBJECT = 24, /* constants from here to OPCODE_INT64 take two slots, but for NULL */
    OPCODE_NULL = 27,
    OPCODE_INT64 = 29,
    OPCODE_C_LOAD = 70,
    OPCODE_C_STORE = 78,
    OPCODE_C_CALL = 99,
    TYPE_IS_GUARD = 0x80
};

static inline uintptr_t constant_bits(const trace *trace, uint32_t index)
{
    uintptr_t bits;
    memcpy(&bits, &trace->instructions[index + 1], sizeof bits);
    return bits;
}

/* The next object among a trace's constants, or NULL. `*index` begins at instructions_start. */
static inline const void *next_constant_object(const trace *trace, uint32_t *index)
{
    while (*index < BASE_INSTRUCTION - FIXED_CONSTANTS) {
        uint32_t here = *index;
        uint8_t opcode = trace->instructions[here].opcode;
        *index +=
            opcode >= OPCODE_OBJECT && opcode <= OPCODE_INT64 && opcode != OPCODE_NULL ? 2 : 1;
        if (opcode == OPCODE_OBJECT)
            return (const void *)constant_bits(trace, here);
    }
    return NULL;
}

#endif
