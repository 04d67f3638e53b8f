/* The intermediate form of a trace. */
#ifndef JITLAMP_LUA_LUAJIT_INSTRUCTIONS_H
#define JITLAMP_LUA_LUAJIT_INSTRUCTIONS_H

#include "luajit/layout.h"

#include <string.h>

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
