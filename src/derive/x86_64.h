/* From bytes to ops. */
#ifndef JITLAMP_DERIVE_X86_64_H
#define JITLAMP_DERIVE_X86_64_H

#include "derive/op.h"

#include <Zydis/Zydis.h>

void x86_64_init(ZydisDecoder *decoder);

/* Bytes that do not decode give an OP_UNDECODABLE of one byte. */
void x86_64_decode(const ZydisDecoder *decoder, const uint8_t *bytes, size_t count, op *op);

/* The same, through Zydis alone. */
op x86_64_decode_any(const ZydisDecoder *decoder, const uint8_t *bytes, size_t count);

/* Is it a move or a push of a whole immediate, which might be an address? */
bool x86_64_read_immediate(const ZydisDecoder *decoder, const uint8_t *bytes, size_t count,
                           uint64_t *number);

/* Makes an OP_MOVE_STACK of an OP_OTHER that is one, and says whether it was. */
bool x86_64_lower_stack_move(const ZydisDecoder *decoder, const uint8_t *bytes, op *op);

/* The whole register that holds this one, or NO_REGISTER. */
uint8_t x86_64_register_of(ZydisRegister reg);

/* A bit for each register that an instruction may change. */
uint64_t x86_64_registers_written(const ZydisDecodedInstruction *instruction,
                                  const ZydisDecodedOperand *operands);

static inline bool x86_64_is_high_byte(ZydisRegister reg)
{
    return reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH;
}

static inline bool x86_64_is_breakpoint(const uint8_t *instruction)
{
    return *instruction == 0xcc;
}

/* From a general register's number in an instruction to DWARF's. */
extern const uint8_t x86_64_general[GENERAL_COUNT];

#endif
