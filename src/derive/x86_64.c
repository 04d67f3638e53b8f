/* Whatever is not known to move a value is taken to destroy all that Zydis says it writes, and what
 * Zydis leaves out. */
#include "derive/x86_64.h"

typedef ZydisDecodedInstruction instruction;
typedef ZydisDecodedOperand operand;

const uint8_t x86_64_general[GENERAL_COUNT] = {0, 2, 1,  3,  7,  6,  4,  5,
                                               8, 9, 10, 11, 12, 13, 14, 15};

static const uint64_t vector_registers = (((uint64_t)1 << 32) - 1) << XMM0;

void x86_64_init(ZydisDecoder *decoder)
{
    ZydisDecoderInit(decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
}

static uint8_t register_of(ZydisRegister reg)
{
    if (reg >= ZYDIS_REGISTER_AX && reg <= ZYDIS_REGISTER_R15)
        return x86_64_general[(reg - ZYDIS_REGISTER_AX) % 16];
    if (reg >= ZYDIS_REGISTER_AL && reg <= ZYDIS_REGISTER_R15B)
        return x86_64_general[reg -
                              (reg < ZYDIS_REGISTER_AH ? ZYDIS_REGISTER_AL : ZYDIS_REGISTER_AH)];
    if (reg >= ZYDIS_REGISTER_XMM0 && reg <= ZYDIS_REGISTER_ZMM31)
        return (uint8_t)(XMM0 + (reg - ZYDIS_REGISTER_XMM0) % 32);
    return NO_REGISTER;
}

uint8_t x86_64_register_of(ZydisRegister reg)
{
    return register_of(reg);
}

static uint64_t bit_of(ZydisRegister reg)
{
    unsigned number = register_of(reg);
    return number == NO_REGISTER ? 0 : (uint64_t)1 << number;
}

/* A register whose low bytes the operand is. */
static uint8_t low_register(const operand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && !x86_64_is_high_byte(operand->reg.value)
               ? register_of(operand->reg.value)
               : NO_REGISTER;
}

static bool is_plain_memory(const operand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && !operand->mem.index &&
           operand->mem.base >= ZYDIS_REGISTER_RAX && operand->mem.base <= ZYDIS_REGISTER_R15 &&
           operand->mem.segment != ZYDIS_REGISTER_FS && operand->mem.segment != ZYDIS_REGISTER_GS;
}

static void take_memory(op *op, const operand *operand)
{
    op->base = register_of(operand->mem.base);
    op->number = (int32_t)operand->mem.disp.value;
    op->size = (uint8_t)(operand->size / 8);
    op->flags |= OP_HAS_EXTENT;
}

static bool writes_unknown_extent(const instruction *instruction, const operand *operand)
{
    ZydisInstructionCategory category = instruction->meta.category;
    return !is_plain_memory(operand) || !operand->size || operand->size > 64 * 8 ||
           category == ZYDIS_CATEGORY_STRINGOP || category == ZYDIS_CATEGORY_IOSTRINGOP ||
           /* A bit's number may lie far past the operand. */
           instruction->mnemonic == ZYDIS_MNEMONIC_BTS ||
           instruction->mnemonic == ZYDIS_MNEMONIC_BTR ||
           instruction->mnemonic == ZYDIS_MNEMONIC_BTC;
}

/* The registers that an instruction may write, and that Zydis 4.0 does not list. */
static uint64_t unlisted_writes(const instruction *instruction, const operand *operands)
{
    const uint64_t all_but_stack = ((1U << GENERAL_COUNT) - 1) & ~(1U << RSP);
    const uint64_t rax = bit_of(ZYDIS_REGISTER_RAX), rcx = bit_of(ZYDIS_REGISTER_RCX);
    uint64_t pointers = 0;
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_STRINGOP:
    case ZYDIS_CATEGORY_IOSTRINGOP:
        for (const operand *at = operands; at < operands + instruction->operand_count; at++)
            pointers |= at->type == ZYDIS_OPERAND_TYPE_MEMORY ? bit_of(at->mem.base) : 0;
        return pointers;
    case ZYDIS_CATEGORY_PADLOCK:
        return rax | rcx | bit_of(ZYDIS_REGISTER_RSI) | bit_of(ZYDIS_REGISTER_RDI);
    default:
        break;
    }
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_VZEROALL:
    case ZYDIS_MNEMONIC_FXRSTOR:
    case ZYDIS_MNEMONIC_FXRSTOR64:
    case ZYDIS_MNEMONIC_XRSTOR:
    case ZYDIS_MNEMONIC_XRSTOR64:
    case ZYDIS_MNEMONIC_XRSTORS:
    case ZYDIS_MNEMONIC_XRSTORS64:
        return vector_registers;
    case ZYDIS_MNEMONIC_SYSCALL:
        return rax;
    case ZYDIS_MNEMONIC_INT:
        return rax | rcx | 0xf << 8; /* r8 to r11 */
    case ZYDIS_MNEMONIC_PSMASH:
    case ZYDIS_MNEMONIC_PVALIDATE:
    case ZYDIS_MNEMONIC_RMPADJUST:
    case ZYDIS_MNEMONIC_RMPUPDATE:
        return rax;
    /* These run a hypervisor, a guest, an enclave or firmware, each with its own convention. */
    case ZYDIS_MNEMONIC_ENCLS:
    case ZYDIS_MNEMONIC_ENCLU:
    case ZYDIS_MNEMONIC_ENCLV:
    case ZYDIS_MNEMONIC_GETSEC:
    case ZYDIS_MNEMONIC_SEAMCALL:
    case ZYDIS_MNEMONIC_SKINIT:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_TDCALL:
    case ZYDIS_MNEMONIC_VMCALL:
    case ZYDIS_MNEMONIC_VMMCALL:
    case ZYDIS_MNEMONIC_VMRUN:
        return all_but_stack | vector_registers;
    default:
        return 0;
    }
}

static void lower_other(op *op, const instruction *instruction, const operand *operands)
{
    op->writes = unlisted_writes(instruction, operands);
    for (const operand *at = operands; at < operands + instruction->operand_count; at++) {
        bool is_written = at->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        if (at->type == ZYDIS_OPERAND_TYPE_MEMORY && at->mem.index)
            op->flags |= OP_IS_INDEXED;
        if (at->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            uint64_t bit = bit_of(at->reg.value);
            op->writes |= is_written ? bit : 0;
            /* A register that is written only in part, or only perhaps, keeps some of its value. */
            if (at->actions != ZYDIS_OPERAND_ACTION_WRITE)
                op->reads |= (uint16_t)bit;
        } else if (at->type != ZYDIS_OPERAND_TYPE_MEMORY) {
            continue;
        } else if (at->mem.type == ZYDIS_MEMOP_TYPE_AGEN ||
                   (is_written && writes_unknown_extent(instruction, at))) {
            op->reads |= (uint16_t)(bit_of(at->mem.base) | bit_of(at->mem.index));
        } else if (is_written) {
            take_memory(op, at);
            op->flags |= OP_WRITES_MEMORY;
        } else if (is_plain_memory(at) && !(op->flags & OP_WRITES_MEMORY)) {
            op->base = register_of(at->mem.base);
            op->number = (int32_t)at->mem.disp.value;
        }
    }
}

uint64_t x86_64_registers_written(const instruction *instruction, const operand *operands)
{
    op op = {0};
    lower_other(&op, instruction, operands);
    return op.writes;
}

static bool lower_move(op *op, const instruction *instruction, const operand *operands)
{
    bool is_masked = instruction->avx.mask.reg > ZYDIS_REGISTER_K0;
    /* An unmasked AVX-512 instruction has k0 for its second operand. */
    const operand *to = operands, *from = to + 1 + (instruction->avx.mask.reg == ZYDIS_REGISTER_K0);
    if (is_masked || from + 1 != operands + instruction->operand_count_visible)
        return false;
    op->to = low_register(to);
    op->from = low_register(from);
    if (op->to != NO_REGISTER && op->from != NO_REGISTER) {
        op->kind = OP_COPY;
        op->size = (uint8_t)((to->size < from->size ? to->size : from->size) / 8);
    } else if (op->to != NO_REGISTER && is_plain_memory(from)) {
        op->kind = OP_LOAD;
        take_memory(op, from);
    } else if (op->from != NO_REGISTER && is_plain_memory(to)) {
        op->kind = OP_STORE;
        take_memory(op, to);
    }
    return op->kind != OP_OTHER;
}

static bool lower_arithmetic(op *op, ZydisMnemonic mnemonic, const operand *operands)
{
    const operand *second = operands + 1;
    op->to = op->from = low_register(operands);
    if (op->to == NO_REGISTER || operands->size != 64)
        return false;
    if (mnemonic == ZYDIS_MNEMONIC_LEA && is_plain_memory(second)) {
        op->from = register_of(second->mem.base);
        op->number = (int32_t)second->mem.disp.value;
        op->size = WORD;
        op->kind = op->number ? OP_ADD : OP_COPY;
        return true;
    }
    if (second->type != ZYDIS_OPERAND_TYPE_IMMEDIATE || second->imm.value.s == INT32_MIN)
        return false;
    op->number = (int32_t)second->imm.value.s * (mnemonic == ZYDIS_MNEMONIC_SUB ? -1 : 1);
    bool aligns = op->to == RSP && op->number < 0 && !(-op->number & (-op->number - 1));
    op->kind = mnemonic != ZYDIS_MNEMONIC_AND ? OP_ADD : aligns ? OP_ALIGN : OP_OTHER;
    return op->kind != OP_OTHER;
}

static bool lower_stack(op *op, const instruction *instruction, const operand *operands,
                        op_kind kind)
{
    if (instruction->operand_width != 64)
        return false;
    op->kind = (uint8_t)kind;
    op->to = op->from = instruction->operand_count_visible ? low_register(operands) : NO_REGISTER;
    if (kind == OP_POP && instruction->operand_count_visible &&
        operands->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        if (is_plain_memory(operands))
            take_memory(op, operands);
        else
            op->reads = (uint16_t)(bit_of(operands->mem.base) | bit_of(operands->mem.index));
    }
    return true;
}

static void lower_control(op *op, const instruction *instruction, const operand *operands)
{
    ZydisInstructionCategory category = instruction->meta.category;
    bool is_direct = instruction->operand_count_visible &&
                     operands->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands->imm.is_relative;
    if (is_direct) {
        op->flags |= OP_HAS_TARGET;
        op->number = (int32_t)operands->imm.value.s;
    }
    if (category == ZYDIS_CATEGORY_CALL)
        op->kind = OP_CALL;
    else if (category == ZYDIS_CATEGORY_RET)
        op->kind = instruction->mnemonic == ZYDIS_MNEMONIC_RET ? OP_RETURN : OP_STOP;
    else if (category == ZYDIS_CATEGORY_COND_BR)
        op->kind = is_direct ? OP_BRANCH : OP_OTHER;
    else if (instruction->mnemonic == ZYDIS_MNEMONIC_JMP)
        op->kind = is_direct ? OP_JUMP : OP_INDIRECT_JUMP;
    if (op->kind == OP_INDIRECT_JUMP) {
        bool is_memory = operands->type == ZYDIS_OPERAND_TYPE_MEMORY;
        op->from = is_memory ? register_of(operands->mem.base) : low_register(operands);
        op->flags |= is_memory && operands->mem.index ? OP_IS_INDEXED : 0;
    }
    /* `loop` counts in rcx, and `xbegin` reports in eax. */
    for (size_t at = 0; op->kind == OP_BRANCH && at < instruction->operand_count; at++)
        if (operands[at].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operands[at].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            op->writes |= bit_of(operands[at].reg.value);
}

static bool is_move(ZydisMnemonic mnemonic)
{
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_MOVD:
    case ZYDIS_MNEMONIC_MOVQ:
    case ZYDIS_MNEMONIC_MOVSS:
    case ZYDIS_MNEMONIC_MOVSD:
    case ZYDIS_MNEMONIC_MOVAPS:
    case ZYDIS_MNEMONIC_MOVAPD:
    case ZYDIS_MNEMONIC_MOVUPS:
    case ZYDIS_MNEMONIC_MOVUPD:
    case ZYDIS_MNEMONIC_MOVDQA:
    case ZYDIS_MNEMONIC_MOVDQU:
    case ZYDIS_MNEMONIC_VMOVD:
    case ZYDIS_MNEMONIC_VMOVQ:
    case ZYDIS_MNEMONIC_VMOVSS:
    case ZYDIS_MNEMONIC_VMOVSD:
    case ZYDIS_MNEMONIC_VMOVAPS:
    case ZYDIS_MNEMONIC_VMOVAPD:
    case ZYDIS_MNEMONIC_VMOVUPS:
    case ZYDIS_MNEMONIC_VMOVUPD:
    case ZYDIS_MNEMONIC_VMOVDQA:
    case ZYDIS_MNEMONIC_VMOVDQU:
    case ZYDIS_MNEMONIC_VMOVDQA32:
    case ZYDIS_MNEMONIC_VMOVDQA64:
    case ZYDIS_MNEMONIC_VMOVDQU32:
    case ZYDIS_MNEMONIC_VMOVDQU64:
        return true;
    default:
        return false;
    }
}

/* As in `lock or [rsp], 0`, which is a fence. A 32-bit register would lose its upper half. */
static bool changes_nothing(ZydisMnemonic mnemonic, const operand *operands)
{
    bool keeps_with_zero = mnemonic == ZYDIS_MNEMONIC_OR || mnemonic == ZYDIS_MNEMONIC_XOR ||
                           mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB;
    return (keeps_with_zero || mnemonic == ZYDIS_MNEMONIC_AND) &&
           operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
           operands[1].imm.value.s == (keeps_with_zero ? 0 : -1) &&
           (operands->type == ZYDIS_OPERAND_TYPE_MEMORY || operands->size != 32);
}

static bool clears_register(ZydisMnemonic mnemonic, const operand *operands)
{
    return mnemonic == ZYDIS_MNEMONIC_XOR && operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands[0].size >= 32 && operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands[0].reg.value == operands[1].reg.value;
}

/* False if it is left to lower_other. */
static bool lower(op *op, const instruction *instruction, const operand *operands)
{
    if (changes_nothing(instruction->mnemonic, operands))
        return true;
    if (clears_register(instruction->mnemonic, operands)) {
        op->writes = bit_of(operands->reg.value);
        return true;
    }
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_INT3:
        op->kind = OP_PADDING;
        return true;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_UIRET:
        op->kind = OP_STOP;
        return true;
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_AND:
        return lower_arithmetic(op, instruction->mnemonic, operands);
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ:
        return lower_stack(op, instruction, operands, OP_PUSH);
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFQ:
        return lower_stack(op, instruction, operands, OP_POP);
    case ZYDIS_MNEMONIC_ENTER: /* with a nesting level, it copies frame pointers too */
        if (operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE || operands[1].imm.value.u)
            return false;
        op->number = (int32_t)operands[0].imm.value.u;
        return lower_stack(op, instruction, operands, OP_ENTER);
    case ZYDIS_MNEMONIC_LEAVE:
        return lower_stack(op, instruction, operands, OP_LEAVE);
    case ZYDIS_MNEMONIC_XCHG:
        if (!lower_move(op, instruction, operands) || op->kind != OP_COPY)
            return false;
        op->kind = OP_SWAP;
        return true;
    default:
        break;
    }
    if (is_move(instruction->mnemonic))
        return lower_move(op, instruction, operands);
    ZydisInstructionCategory category = instruction->meta.category;
    if (category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_RET ||
        category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR)
        lower_control(op, instruction, operands);
    return op->kind != OP_OTHER;
}

/* A store or a prefetch is no sign of data: it may well be aimed at an instruction. */
static void take_reference(op *op, const instruction *instruction, const operand *operands)
{
    if (op->kind == OP_PADDING || instruction->meta.category == ZYDIS_CATEGORY_PREFETCH ||
        instruction->meta.category == ZYDIS_CATEGORY_PREFETCHWT1)
        return;
    for (const operand *at = operands; at < operands + instruction->operand_count; at++) {
        if (at->type != ZYDIS_OPERAND_TYPE_MEMORY || at->mem.base != ZYDIS_REGISTER_RIP ||
            at->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE || at->size > 64 * 8)
            continue;
        op->flags |= OP_HAS_REFERENCE;
        op->number = (int32_t)at->mem.disp.value;
        op->size = at->mem.type == ZYDIS_MEMOP_TYPE_AGEN ? 0 : (uint8_t)(at->size / 8);
    }
}

op x86_64_decode_any(const ZydisDecoder *decoder, const uint8_t *bytes, size_t count)
{
    const op blank = {.to = NO_REGISTER, .from = NO_REGISTER, .base = NO_REGISTER};
    op op = blank;
    ZydisDecoderContext context;
    instruction instruction;
    operand operands[ZYDIS_MAX_OPERAND_COUNT];
    operands[0].type = operands[1].type = operands[2].type = ZYDIS_OPERAND_TYPE_UNUSED;
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(decoder, &context, bytes, count, &instruction)) ||
        (instruction.operand_count &&
         ZYAN_FAILED(ZydisDecoderDecodeOperands(decoder, &context, &instruction, operands,
                                                instruction.operand_count)))) {
        op.kind = OP_UNDECODABLE;
        op.length = 1;
        return op;
    }
    if (!lower(&op, &instruction, operands)) {
        op = blank;
        lower_other(&op, &instruction, operands);
    }
    if (instruction.attributes & ZYDIS_ATTRIB_IS_RELATIVE && !(op.flags & OP_HAS_TARGET))
        take_reference(&op, &instruction, operands);
    if (!bytes[0] && !bytes[1])
        op.flags |= OP_IS_ZEROS;
    op.length = instruction.length;
    return op;
}

static bool decode_fully(const ZydisDecoder *decoder, const uint8_t *bytes, size_t count,
                         instruction *instruction, operand operands[ZYDIS_MAX_OPERAND_COUNT])
{
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(decoder, bytes, count, instruction, operands)) &&
           instruction->operand_count_visible;
}

bool x86_64_read_immediate(const ZydisDecoder *decoder, const uint8_t *bytes, size_t count,
                           uint64_t *number)
{
    instruction instruction;
    operand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!decode_fully(decoder, bytes, count, &instruction, operands))
        return false;
    const operand *last = &operands[instruction.operand_count_visible - 1];
    *number = instruction.operand_width == 32 ? (uint32_t)last->imm.value.u : last->imm.value.u;
    return last->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && instruction.operand_width >= 32 &&
           (instruction.mnemonic == ZYDIS_MNEMONIC_PUSH ||
            (instruction.mnemonic == ZYDIS_MNEMONIC_MOV && low_register(operands) < GENERAL_COUNT));
}

bool x86_64_lower_stack_move(const ZydisDecoder *decoder, const uint8_t *bytes, op *op)
{
    instruction instruction;
    operand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!decode_fully(decoder, bytes, op->length, &instruction, operands))
        return false;
    bool adds = instruction.mnemonic == ZYDIS_MNEMONIC_ADD;
    if ((!adds && instruction.mnemonic != ZYDIS_MNEMONIC_SUB) || operands->size != 64 ||
        low_register(operands) != RSP || low_register(operands + 1) >= GENERAL_COUNT)
        return false;
    op->kind = OP_MOVE_STACK;
    op->to = RSP;
    op->from = low_register(operands + 1);
    op->number = adds ? 1 : -1;
    return true;
}
