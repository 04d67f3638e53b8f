/* LuaJIT's bytecode: an opcode in the low byte, then an operand of one byte and one of two. */
#ifndef JITLAMP_LUA_LUAJIT_BYTECODE_H
#define JITLAMP_LUA_LUAJIT_BYTECODE_H

#include "luajit/layout.h"

enum {
    BYTECODE_LAST_COMPARISON = 11, /* each is followed by its jump */
    BYTECODE_LAST_TEST = 15,       /* likewise */
    BYTECODE_CLOSE_AND_JUMP = 50,
    BYTECODE_FIRST_GET = 56,
    BYTECODE_FIRST_SET = 60,
    BYTECODE_FIRST_CALL = 65,
    BYTECODE_LAST_CALL = 68, /* what follows, but for `...`, loops, jumps or returns */
    BYTECODE_VARARG = 71,
    BYTECODE_FIRST_FOR = 77,         /* enters a numeric loop, or jumps past it */
    BYTECODE_FOR_NEXT = 79,          /* jumps back to its body */
    BYTECODE_COMPILED_FOR_NEXT = 81, /* has a trace's number in place of the distance */
    BYTECODE_JUMP = 88
};

static inline uint8_t bytecode_opcode(bytecode code)
{
    return (uint8_t)code;
}

static inline uint8_t bytecode_first_operand(bytecode code)
{
    return (uint8_t)(code >> 8);
}

static inline const bytecode *bytecode_target(const bytecode *jump)
{
    return jump + 1 + ((ptrdiff_t)(*jump >> 16) - 0x8000);
}

/* For a prototype that has lines. Its first bytecode is a header, which has no row. */
static inline uint32_t bytecode_line(const prototype *prototype, const bytecode *position)
{
    uint32_t first = (uint32_t)prototype->first_line;
    ptrdiff_t row = position - prototype->code - 1;
    if (row < 0)
        return first;
    if (prototype->line_count <= UINT8_MAX)
        return first + ((const uint8_t *)prototype->lines)[row];
    if (prototype->line_count <= UINT16_MAX)
        return first + ((const uint16_t *)prototype->lines)[row];
    return first + ((const uint32_t *)prototype->lines)[row];
}

#endif
