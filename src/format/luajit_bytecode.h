/* LuaJIT's bytecode: an opcode in the low byte, then an operand of one byte and one of two. */
#ifndef JITLAMP_FORMAT_LUAJIT_BYTECODE_H
#define JITLAMP_FORMAT_LUAJIT_BYTECODE_H

#include "format/luajit.h"

enum {
    BYTECODE_LAST_COMPARISON = 11, /* each is followed by its jump */
    BYTECODE_LAST_TEST = 15,       /* likewise */
    BYTECODE_MOVE = 18,
    BYTECODE_FIRST_ARITHMETIC = 22, /* five operators, for three kinds of operands */
    BYTECODE_POWER = 37,
    BYTECODE_SET_NIL = 44,
    BYTECODE_GET_UPVALUE = 45,
    BYTECODE_CLOSE_AND_JUMP = 50,
    BYTECODE_GET_GLOBAL = 54,
    BYTECODE_SET_GLOBAL = 55,
    BYTECODE_FIRST_GET = 56,
    BYTECODE_GET_FIELD = 57,
    BYTECODE_FIRST_SET = 60,
    BYTECODE_SET_LIST = 63,
    BYTECODE_FIRST_CALL = 65,
    BYTECODE_LAST_CALL = 68, /* what follows, but for `...`, loops, jumps or returns */
    BYTECODE_CALL_ITERATOR = 69,
    BYTECODE_VARARG = 71,
    BYTECODE_RETURN_MANY = 73,
    BYTECODE_FIRST_FOR = 77,         /* enters a numeric loop, or jumps past it */
    BYTECODE_FOR_NEXT = 79,          /* jumps back to its body */
    BYTECODE_COMPILED_FOR_NEXT = 81, /* has a trace's number in place of the distance */
    BYTECODE_LAST_ITERATOR_LOOP = 84,
    BYTECODE_JUMP = 88, /* what follows are the headers of functions */
    BYTECODE_FIRST_C_HEADER = 95
};

static inline uint8_t bytecode_opcode(bytecode code)
{
    return (uint8_t)code;
}

static inline uint8_t bytecode_first_operand(bytecode code)
{
    return (uint8_t)(code >> 8);
}

/* From the bytecode after a jump to its target. */
static inline ptrdiff_t bytecode_distance(bytecode jump)
{
    return (ptrdiff_t)(jump >> 16) - 0x8000;
}

static inline const bytecode *bytecode_target(const bytecode *jump)
{
    return jump + 1 + bytecode_distance(*jump);
}

static inline bool bytecode_may_jump(bytecode code)
{
    uint8_t opcode = bytecode_opcode(code);
    return opcode <= BYTECODE_LAST_TEST || opcode == BYTECODE_CLOSE_AND_JUMP ||
           (opcode > BYTECODE_LAST_CALL && opcode != BYTECODE_VARARG);
}

/* Whether it can have been compiled to a call, a store or a load through the FFI. */
static inline bool bytecode_can_become(bytecode code, uint8_t c_opcode)
{
    uint8_t opcode = bytecode_opcode(code);
    if (c_opcode == OPCODE_C_CALL)
        return opcode >= BYTECODE_FIRST_CALL && opcode <= BYTECODE_LAST_CALL;
    if (c_opcode == OPCODE_C_STORE)
        return opcode >= BYTECODE_FIRST_SET && opcode < BYTECODE_FIRST_CALL;
    return opcode >= BYTECODE_FIRST_GET && opcode < BYTECODE_FIRST_SET;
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
