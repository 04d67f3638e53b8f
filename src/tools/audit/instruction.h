/* One x86-64 instruction of a part. */
#ifndef JITLAMP_TOOLS_AUDIT_INSTRUCTION_H
#define JITLAMP_TOOLS_AUDIT_INSTRUCTION_H

#include "tools/audit/image.h"

#include <Zydis/Zydis.h>

typedef struct part_instruction {
    ZydisDecoder decoder;
    ZydisDecoderContext context;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    uint64_t address;
    uint8_t length; /* 1 for a byte that does not decode */
    bool is_valid;
} part_instruction;

static inline void instruction_init(part_instruction *instruction)
{
    ZydisDecoderInit(&instruction->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
}

/* `offset` lies within the part. */
static inline void instruction_read(part_instruction *instruction, const part *code,
                                    uint64_t offset)
{
    instruction->address = code->address + offset;
    instruction->is_valid = ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
        &instruction->decoder, &instruction->context, code->bytes + offset, code->size - offset,
        &instruction->decoded));
    instruction->length = instruction->is_valid ? instruction->decoded.length : 1;
}

/* Operands cost as much as the rest, and few instructions need them. */
static inline bool instruction_read_operands(part_instruction *instruction)
{
    return instruction->is_valid &&
           ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&instruction->decoder, &instruction->context,
                                                   &instruction->decoded, instruction->operands,
                                                   instruction->decoded.operand_count));
}

#endif
