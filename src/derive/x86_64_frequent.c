/* The few forms that make up most generated code, decoded here in a tenth of Zydis's time. The
 * tests compare the two on every such form. */
#include "derive/x86_64.h"

#include <string.h>

enum {
    REX_W = 8,
    REX_R = 4,
    REX_X = 2,
    REX_B = 1,
    ENCODED_RCX = 1,
    GROUP_DEC = 1,
    GROUP_CALL = 2,
    GROUP_SUB = 5,
    GROUP_AND = 4,
    GROUP_XOR = 6,
    GROUP_CMP = 7
};

/* What a ModRM byte and the bytes after it name. */
typedef struct operands {
    uint8_t reg;   /* as encoded */
    uint8_t other; /* a register as encoded, or NO_REGISTER for memory */
    uint8_t base;  /* in DWARF's numbers */
    int32_t displacement;
    const uint8_t *end; /* NULL if the memory is not just a register plus a number */
} operands;

static int32_t read_number(const uint8_t *at, unsigned size)
{
    int32_t wide;
    memcpy(&wide, at, sizeof wide);
    return size == 4 ? wide : size ? (int8_t)*at : 0;
}

static inline operands read_operands(const uint8_t *at, unsigned rex)
{
    unsigned mode = *at >> 6, low = *at & 7;
    operands found = {.reg = (uint8_t)((*at >> 3 & 7) | (rex & REX_R) << 1), .other = NO_REGISTER};
    at++;
    if (mode == 3) {
        found.other = (uint8_t)(low | (rex & REX_B) << 3);
        found.end = at;
        return found;
    }
    bool has_index = low == 4 && ((*at >> 3 & 7) != 4 || rex & REX_X);
    if (low == 4)
        low = *at++ & 7;
    unsigned size = mode == 2 ? 4 : mode;
    found.base = x86_64_general[low | (rex & REX_B) << 3];
    found.displacement = read_number(at, size);
    found.end = has_index || (!mode && low == 5) ? NULL : at + size;
    return found;
}

static void take_memory(op *op, operands operands, unsigned size)
{
    op->base = operands.base;
    op->number = operands.displacement;
    op->size = (uint8_t)size;
    op->flags |= OP_HAS_EXTENT;
}

static inline void move(op *op, operands operands, bool is_store, bool is_vector, unsigned size)
{
    uint8_t reg = is_vector ? XMM0 + operands.reg : x86_64_general[operands.reg],
            other = NO_REGISTER;
    if (operands.other == NO_REGISTER)
        take_memory(op, operands, size);
    else
        other = is_vector ? XMM0 + operands.other : x86_64_general[operands.other];
    op->kind = other != NO_REGISTER ? OP_COPY : is_store ? OP_STORE : OP_LOAD;
    op->size = (uint8_t)size;
    op->to = is_store ? other : reg;
    op->from = is_store ? reg : other;
}

static void read_register(op *op, unsigned encoded)
{
    op->reads |= encoded == NO_REGISTER ? 0 : (uint16_t)(1U << x86_64_general[encoded]);
}

static inline void read_memory(op *op, operands operands)
{
    if (operands.other != NO_REGISTER)
        return;
    op->base = operands.base;
    op->number = operands.displacement;
}

static inline void read_other(op *op, operands operands)
{
    read_register(op, operands.other);
    read_memory(op, operands);
}

/* The ModRM's other operand gets an unknown value. */
static void write_other(op *op, operands operands, unsigned size)
{
    if (operands.other != NO_REGISTER) {
        op->writes = 1U << x86_64_general[operands.other];
        return;
    }
    take_memory(op, operands, size);
    op->flags |= OP_WRITES_MEMORY;
}

static const uint8_t *decode_immediate(op *op, unsigned opcode, operands operands, unsigned size)
{
    unsigned group = operands.reg & 7, bytes = opcode == 0x83 ? 1 : 4;
    if (opcode == 0xc7 || opcode == 0xf7) { /* mov, test */
        if (opcode == 0xc7)
            write_other(op, operands, size);
        else
            read_other(op, operands);
        return group ? NULL : operands.end + bytes;
    }
    int32_t number = read_number(operands.end, bytes);
    if (group != GROUP_CMP && number == (group == GROUP_AND ? -1 : 0))
        return NULL; /* it may change nothing */
    if (size == WORD && operands.other != NO_REGISTER &&
        (!group || group == GROUP_SUB || group == GROUP_AND)) {
        op->kind = OP_ADD;
        op->to = op->from = x86_64_general[operands.other];
        op->number = group && number != INT32_MIN ? -number : number;
        return group == GROUP_AND || number == INT32_MIN ? NULL : operands.end + bytes;
    }
    read_other(op, operands);
    if (group != GROUP_CMP)
        write_other(op, operands, size);
    return operands.end + bytes;
}

/* Shifts and rotations of a register. */
static const uint8_t *decode_shift(op *op, unsigned opcode, operands operands)
{
    read_other(op, operands);
    read_register(op, opcode == 0xd3 ? ENCODED_RCX : NO_REGISTER);
    write_other(op, operands, 0);
    return operands.other == NO_REGISTER ? NULL : operands.end + (opcode == 0xc1);
}

/* Each of these returns the instruction's end, or NULL to leave it to Zydis. */
static const uint8_t *decode_move(op *op, const uint8_t *at, unsigned rex)
{
    operands operands = read_operands(at + 1, rex);
    move(op, operands, *at == 0x89, false, rex & REX_W ? WORD : 4);
    return operands.end;
}

static const uint8_t *decode_general(op *op, const uint8_t *at, unsigned rex)
{
    unsigned opcode = *at, size = rex & REX_W ? WORD : 4;
    operands operands = read_operands(at + 1, rex);
    if (!operands.end)
        return NULL;
    if ((opcode < 0x40 && (opcode & 5) == 1) || opcode == 0x85) { /* add to cmp, and test */
        if (opcode >> 3 != GROUP_XOR || operands.reg != operands.other) {
            read_register(op, operands.reg);
            read_other(op, operands);
        }
        if (opcode >> 3 < GROUP_CMP && opcode & 2)
            op->writes = 1U << x86_64_general[operands.reg];
        else if (opcode >> 3 < GROUP_CMP)
            write_other(op, operands, size);
    } else if (opcode == 0x81 || opcode == 0x83 || opcode == 0xc7 || opcode == 0xf7) {
        return decode_immediate(op, opcode, operands, size);
    } else if (opcode == 0xc1 || (opcode | 2) == 0xd3) {
        return decode_shift(op, opcode, operands);
    } else if (opcode == 0xff && (operands.reg & 7) <= GROUP_DEC) { /* and inc */
        read_other(op, operands);
        write_other(op, operands, size);
    } else if (opcode == 0xff && (operands.reg & 7) == GROUP_CALL) {
        op->kind = OP_CALL;
    } else {
        return NULL;
    }
    return operands.end;
}

static const uint8_t *decode_escaped(op *op, const uint8_t *at, unsigned rex, unsigned prefix)
{
    unsigned opcode = *at;
    operands operands = read_operands(at + 1, rex);
    bool is_whole = !prefix && (opcode & 0xfe) == 0x28; /* movaps */
    bool is_double = prefix && (opcode & 0xfe) == 0x10 && operands.other == NO_REGISTER; /* movsd */
    if (operands.end && (is_whole || is_double)) {
        move(op, operands, opcode & 1, true, is_whole ? WIDEST : WORD);
    } else if (prefix && (opcode == 0x58 || opcode == 0x59 || opcode == 0x5c || opcode == 0x5e)) {
        read_memory(op, operands);
        op->writes = (uint64_t)1 << (XMM0 + operands.reg);
    } else if (prefix && opcode == 0x2a) { /* cvtsi2sd */
        read_other(op, operands);
        op->writes = (uint64_t)1 << (XMM0 + operands.reg);
    } else if (!prefix && opcode == 0xaf) { /* imul */
        read_register(op, operands.reg);
        read_other(op, operands);
        op->writes = 1U << x86_64_general[operands.reg];
    } else {
        return NULL;
    }
    return operands.end;
}

static const uint8_t *decode_jump(op *op, const uint8_t *number, unsigned size, op_kind kind)
{
    op->kind = (uint8_t)kind;
    op->flags = OP_HAS_TARGET;
    op->number = read_number(number, size);
    return number + size;
}

static const uint8_t *decode(op *op, const uint8_t *at)
{
    unsigned prefix = *at == 0xf2 ? *at++ : 0, has_rex = *at >> 4 == 4, rex = *at & -has_rex;
    at += has_rex;
    unsigned opcode = *at, low = x86_64_general[(opcode & 7) | (rex & REX_B) << 3];
    if ((opcode | 2) == 0x8b && !prefix)
        return decode_move(op, at, rex);
    if (opcode == 0x0f)
        return at[1] >> 4 == 8 && !prefix ? decode_jump(op, at + 2, 4, OP_BRANCH)
                                          : decode_escaped(op, at + 1, rex, prefix);
    if (prefix)
        return NULL;
    if (opcode >> 4 == 7 || opcode == 0xeb)
        return decode_jump(op, at + 1, 1, opcode == 0xeb ? OP_JUMP : OP_BRANCH);
    if (opcode == 0xe8 || opcode == 0xe9)
        return decode_jump(op, at + 1, 4, opcode == 0xe9 ? OP_JUMP : OP_CALL);
    if (opcode >> 4 == 5) {
        op->kind = opcode & 8 ? OP_POP : OP_PUSH;
        op->to = op->from = (uint8_t)low;
        return at + 1;
    }
    if (opcode >> 3 == 0xb8 >> 3) {
        op->writes = 1U << low;
        return at + 1 + (rex & REX_W ? WORD : 4);
    }
    return decode_general(op, at, rex);
}

void x86_64_decode(const ZydisDecoder *decoder, const uint8_t *bytes, size_t count, op *op)
{
    *op = (struct op){.to = NO_REGISTER, .from = NO_REGISTER, .base = NO_REGISTER};
    const uint8_t *end = count > ZYDIS_MAX_INSTRUCTION_LENGTH ? decode(op, bytes) : NULL;
    if (end)
        op->length = (uint8_t)(end - bytes);
    else
        *op = x86_64_decode_any(decoder, bytes, count);
}
