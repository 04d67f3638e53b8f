/* Only the instructions that move the stack are understood, and any other makes what it writes
 * unknown. A branch is not taken the first time, and is taken when a loop comes back to it. */
#include "tools/languages/hotspot/lookahead.h"

#include <Zydis/Zydis.h>

enum {
    NO_REGISTER = MOST_REGISTERS
};

typedef struct instruction {
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} instruction;

typedef struct word {
    uint64_t value;
    bool is_known;
} word;

static bool decode(process *process, uint64_t pc, instruction *instruction)
{
    uint8_t room[ZYDIS_MAX_INSTRUCTION_LENGTH];
    cursor bytes = process_read_some(process, pc, room, sizeof room);
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, room, cursor_left(&bytes),
                                               &instruction->decoded, instruction->operands));
}

static unsigned dwarf_number(ZydisRegister reg)
{
    static const uint8_t first_eight[] = {0, 2, 1, 3, 7, 6, 4, 5};
    unsigned index = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) -
                     (unsigned)ZYDIS_REGISTER_RAX;
    return index < 8 ? first_eight[index] : index < 16 ? index : NO_REGISTER;
}

static word get_register(const lookahead *lookahead, unsigned number)
{
    word found;
    found.is_known = registers_get(&lookahead->registers, number, &found.value);
    return found;
}

static void set_register(lookahead *lookahead, unsigned number, word content)
{
    if (number == NO_REGISTER)
        return;
    registers_set(&lookahead->registers, number, content.value);
    lookahead->registers.known &= ~((uint64_t)!content.is_known << number);
}

static word add(word one, word other)
{
    return (word){one.value + other.value, one.is_known && other.is_known};
}

static word load(const lookahead *lookahead, word address)
{
    word found = {0};
    for (size_t at = 0; address.is_known && at < lookahead->write_count; at++)
        if (lookahead->writes[at].address == address.value)
            return (word){lookahead->writes[at].value, lookahead->writes[at].is_known};
    found.is_known =
        address.is_known && process_read_word(lookahead->process, address.value, &found.value);
    return found;
}

static void store(lookahead *lookahead, word address, word content)
{
    size_t at = 0;
    if (!address.is_known)
        return;
    while (at < lookahead->write_count && lookahead->writes[at].address != address.value)
        at++;
    if (at == MOST_WRITES) {
        lookahead->registers.known = 0;
        return;
    }
    lookahead->writes[at] = (written_word){address.value, content.value, content.is_known};
    lookahead->write_count += at == lookahead->write_count;
}

static word address_of(const lookahead *lookahead, const ZydisDecodedOperand *operand)
{
    word base = get_register(lookahead, dwarf_number(operand->mem.base));
    return add(base, (word){(uint64_t)operand->mem.disp.value, !operand->mem.index});
}

/* The heap is of no use here, and a live thread's was not kept. */
static word kept_address_of(const lookahead *lookahead, const ZydisDecodedOperand *operand)
{
    unsigned base = dwarf_number(operand->mem.base);
    return base == STACK_POINTER || base == FRAME_POINTER || base == THREAD_REGISTER
               ? address_of(lookahead, operand)
               : (word){0};
}

static word get(const lookahead *lookahead, const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return (word){operand->imm.value.u, true};
    if (operand->size != 64)
        return (word){0};
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY
               ? load(lookahead, kept_address_of(lookahead, operand))
               : get_register(lookahead, dwarf_number(operand->reg.value));
}

static void put(lookahead *lookahead, const ZydisDecodedOperand *operand, word content)
{
    content.is_known &= operand->size == 64;
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        set_register(lookahead, dwarf_number(operand->reg.value), content);
    else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->size == 64)
        store(lookahead, kept_address_of(lookahead, operand), content);
}

static void push(lookahead *lookahead, word content)
{
    word top = add(get_register(lookahead, STACK_POINTER), (word){-(uint64_t)8, true});
    set_register(lookahead, STACK_POINTER, top);
    store(lookahead, top, content);
}

static word pop(lookahead *lookahead)
{
    word top = get_register(lookahead, STACK_POINTER);
    set_register(lookahead, STACK_POINTER, add(top, (word){8, true}));
    return load(lookahead, top);
}

static word calculate(ZydisMnemonic mnemonic, word one, word other)
{
    return (word){mnemonic == ZYDIS_MNEMONIC_ADD   ? one.value + other.value
                  : mnemonic == ZYDIS_MNEMONIC_SUB ? one.value - other.value
                                                   : one.value & other.value,
                  one.is_known && other.is_known};
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister reg)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == reg;
}

static void execute(lookahead *lookahead, const instruction *instruction)
{
    const ZydisDecodedOperand *first = &instruction->operands[0], *second = first + 1;
    ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
        put(lookahead, first, get(lookahead, second));
        break;
    case ZYDIS_MNEMONIC_LEA:
        put(lookahead, first, address_of(lookahead, second));
        break;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_AND:
        put(lookahead, first, calculate(mnemonic, get(lookahead, first), get(lookahead, second)));
        break;
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ:
        push(lookahead, get(lookahead, first));
        break;
    case ZYDIS_MNEMONIC_POP:
        put(lookahead, first, pop(lookahead));
        if (is_register(first, ZYDIS_REGISTER_RDX))
            registers_get(&lookahead->registers, JITLAMP_X86_64_RDX, &lookahead->exception_pc);
        break;
    case ZYDIS_MNEMONIC_POPFQ:
        pop(lookahead);
        break;
    case ZYDIS_MNEMONIC_LEAVE:
        set_register(lookahead, STACK_POINTER, get_register(lookahead, FRAME_POINTER));
        set_register(lookahead, FRAME_POINTER, pop(lookahead));
        break;
    default:
        for (size_t at = 0; at < instruction->decoded.operand_count; at++)
            if (first[at].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
                put(lookahead, &first[at], (word){0});
    }
}

static lookahead_event event_of(const instruction *instruction)
{
    const ZydisDecodedOperand *first = &instruction->operands[0];
    switch (instruction->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        return EVENT_CALL;
    case ZYDIS_MNEMONIC_MOV:
        return is_register(first, ZYDIS_REGISTER_RBP) && is_register(first + 1, ZYDIS_REGISTER_RSP)
                   ? EVENT_ENTER
                   : EVENT_NONE;
    case ZYDIS_MNEMONIC_LEAVE:
        return EVENT_LEAVE;
    case ZYDIS_MNEMONIC_RET:
        return EVENT_RETURN;
    case ZYDIS_MNEMONIC_JMP:
        return first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? EVENT_JUMP : EVENT_JUMP_INDIRECT;
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
        return EVENT_GIVES_UP;
    default:
        return EVENT_NONE;
    }
}

static bool takes_branch(lookahead *lookahead, uint64_t pc)
{
    for (size_t at = 0; at < lookahead->branch_count; at++)
        if (lookahead->branches[at] == pc) {
            lookahead->branches[at] = lookahead->branches[--lookahead->branch_count];
            return true;
        }
    if (lookahead->branch_count < MOST_BRANCHES)
        lookahead->branches[lookahead->branch_count++] = pc;
    return false;
}

static lookahead_event take_step(lookahead *lookahead, const instruction *instruction)
{
    const ZydisDecodedOperand *first = &instruction->operands[0];
    registers *registers = &lookahead->registers;
    lookahead_event event = event_of(instruction);
    uint64_t next = registers->pc + instruction->decoded.length;
    bool is_branch = instruction->decoded.meta.category == ZYDIS_CATEGORY_COND_BR;
    if (event == EVENT_JUMP || is_branch) {
        uint64_t target = next + first->imm.value.u;
        bool is_inside = target >= lookahead->code.start && target < lookahead->code.end;
        if (!is_inside && !is_branch)
            return EVENT_JUMP;
        registers->pc = !is_branch || (is_inside && takes_branch(lookahead, next)) ? target : next;
        return EVENT_NONE;
    }
    if (event == EVENT_JUMP_INDIRECT && first->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        word target = get(lookahead, first);
        lookahead->target = target.is_known ? target.value : 0;
    }
    if (event >= EVENT_RETURN)
        return event;
    if (event == EVENT_CALL)
        registers->known &= cpu_x86_64.preserved | 1U << STACK_POINTER;
    else
        execute(lookahead, instruction);
    registers->pc = next;
    return event;
}

lookahead_event lookahead_run(lookahead *lookahead)
{
    lookahead_event event = EVENT_NONE;
    for (instruction instruction; !event; event = take_step(lookahead, &instruction)) {
        if (!lookahead->budget || lookahead->registers.pc >= lookahead->code.end ||
            !decode(lookahead->process, lookahead->registers.pc, &instruction))
            return EVENT_GIVES_UP;
        lookahead->budget--;
    }
    return event;
}

uint64_t lookahead_read(const lookahead *lookahead, uint64_t address)
{
    word found = load(lookahead, (word){address, true});
    return found.is_known ? found.value : 0;
}

lookahead_event lookahead_classify(process *process, uint64_t *pc)
{
    instruction instruction;
    bool is_decoded = decode(process, *pc, &instruction);
    *pc += is_decoded ? instruction.decoded.length : 1;
    return is_decoded ? event_of(&instruction) : EVENT_GIVES_UP;
}
