#include "tools/stacks/instructions_x86_64.h"

#include "tools/stacks/constants.h"

#include <Zydis/Zydis.h>

/* clang-format off */
enum {
    RAX = 0, RDI = 5, RSP = 7 /* DWARF's numbers */
};
/* clang-format on */

enum {
    MOST_STEPS = 96,
    STACK_WORDS = 64
};

typedef struct instruction {
    ZydisDecodedInstruction about;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    uint64_t next;
} instruction;

static bool decode(modules *modules, uint64_t pc, instruction *decoded)
{
    uint8_t code[LONGEST_INSTRUCTION];
    size_t count = sizeof code;
    while (count && !modules_read_code(modules, pc, code, count))
        count--;
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeFull(&decoder, code, count, &decoded->about, decoded->operands)))
        return false;
    decoded->next = pc + decoded->about.length;
    return true;
}

/* DWARF's number, or MOST_REGISTERS for what is not a general register of 32 or 64 bits. */
static unsigned number_of(ZydisRegister name)
{
    static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    if (name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15)
        return numbers[name - ZYDIS_REGISTER_RAX];
    if (name >= ZYDIS_REGISTER_EAX && name <= ZYDIS_REGISTER_R15D)
        return numbers[name - ZYDIS_REGISTER_EAX];
    return MOST_REGISTERS;
}

/* Within its segment. */
static bool address_of(const instruction *instruction, const ZydisDecodedOperand *operand,
                       const registers *registers, uint64_t *address)
{
    uint64_t base = 0, index = 0;
    if (operand->mem.base == ZYDIS_REGISTER_RIP)
        base = instruction->next;
    else if (operand->mem.base && !registers_get(registers, number_of(operand->mem.base), &base))
        return false;
    if (operand->mem.index && !registers_get(registers, number_of(operand->mem.index), &index))
        return false;
    *address = base + index * operand->mem.scale + (uint64_t)operand->mem.disp.value;
    if (instruction->about.address_width == 32)
        *address = (uint32_t)*address;
    return operand->mem.segment != ZYDIS_REGISTER_GS;
}

static bool is_floating_point(const instruction *instruction)
{
    const ZydisDecodedInstruction *about = &instruction->about;
    bool is = about->meta.isa_ext == ZYDIS_ISA_EXT_X87 ||
              about->meta.category == ZYDIS_CATEGORY_X87_ALU ||
              about->meta.category == ZYDIS_CATEGORY_CONVERT;
    for (size_t at = 0; at < about->operand_count; at++) {
        const ZydisDecodedOperand *operand = &instruction->operands[at];
        is |= operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
              operand->reg.value >= ZYDIS_REGISTER_XMM0 &&
              operand->reg.value <= ZYDIS_REGISTER_ZMM31;
    }
    return is;
}

instruction_effects x86_64_effects(modules *modules, const registers *registers,
                                   uint64_t thread_pointer)
{
    instruction decoded;
    if (!decode(modules, registers->pc, &decoded))
        return (instruction_effects){0};
    const ZydisDecodedInstruction *about = &decoded.about;
    instruction_effects effects = {
        .is_division =
            about->mnemonic == ZYDIS_MNEMONIC_DIV || about->mnemonic == ZYDIS_MNEMONIC_IDIV,
        .is_floating_point = is_floating_point(&decoded),
        .is_indirect_branch =
            about->meta.branch_type && decoded.operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE,
        .is_repeated = about->attributes &
                       (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)};
    if (about->mnemonic == ZYDIS_MNEMONIC_NOP || about->meta.category == ZYDIS_CATEGORY_PREFETCH)
        return effects;
    for (size_t at = 0; at < about->operand_count && effects.count < MOST_ACCESSES; at++) {
        const ZydisDecodedOperand *operand = &decoded.operands[at];
        memory_access access = {.size = operand->size / 8,
                                .is_write = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE};
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
            operand->mem.type != ZYDIS_MEMOP_TYPE_MEM ||
            !address_of(&decoded, operand, registers, &access.address))
            continue;
        if (operand->mem.segment == ZYDIS_REGISTER_FS)
            access.address += thread_pointer;
        /* Zydis gives what a push or a call writes as lying at the stack pointer. */
        if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && access.is_write &&
            operand->mem.base == ZYDIS_REGISTER_RSP)
            access.address -= access.size;
        effects.accesses[effects.count++] = access;
    }
    return effects;
}

/* A getter runs on a stack of its own, at addresses that no process has. A value may be unknown, as
 * a saved register's is, so long as the result does not depend on it. */
typedef struct value {
    uint64_t bits;
    bool is_known;
} value;

typedef struct machine {
    modules *modules;
    registers registers;
    value stack[STACK_WORDS];
} machine;

static const uint64_t stack_base = (uint64_t)1 << 63;
static const uint64_t stack_top = stack_base + STACK_WORDS * sizeof(uint64_t);

static value *stack_word(machine *machine, uint64_t address)
{
    return address >= stack_base && address < stack_top && address % 8 == 0
               ? &machine->stack[(address - stack_base) / 8]
               : NULL;
}

static value load(machine *machine, const instruction *instruction, size_t index)
{
    const ZydisDecodedOperand *operand = &instruction->operands[index];
    value loaded = {0};
    uint64_t address;
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return (value){operand->imm.value.u + (operand->imm.is_relative ? instruction->next : 0),
                       true};
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        loaded.is_known =
            registers_get(&machine->registers, number_of(operand->reg.value), &loaded.bits);
        return loaded;
    }
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.segment == ZYDIS_REGISTER_FS ||
        !address_of(instruction, operand, &machine->registers, &address))
        return loaded;
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
        return (value){address, true};
    const value *word = stack_word(machine, address);
    if (word)
        return *word;
    loaded.is_known = constant_read_word(machine->modules, address, &loaded.bits);
    return loaded;
}

/* Into the first operand. A function that writes anywhere but to its stack is no getter. */
static bool store(machine *machine, const instruction *instruction, value stored)
{
    const ZydisDecodedOperand *operand = &instruction->operands[0];
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        unsigned number = number_of(operand->reg.value);
        if (number == MOST_REGISTERS)
            return false;
        registers_set(&machine->registers, number,
                      operand->size == 32 ? (uint32_t)stored.bits : stored.bits);
        machine->registers.known &= ~((uint64_t)!stored.is_known << number);
        return true;
    }
    uint64_t address;
    value *word = operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->size == 64 &&
                          address_of(instruction, operand, &machine->registers, &address)
                      ? stack_word(machine, address)
                      : NULL;
    if (word)
        *word = stored;
    return word;
}

static bool push(machine *machine, value pushed)
{
    value *word = stack_word(machine, machine->registers.values[RSP] -= 8);
    if (word)
        *word = pushed;
    return word;
}

static value pop(machine *machine)
{
    const value *word = stack_word(machine, machine->registers.values[RSP]);
    machine->registers.values[RSP] += 8;
    return word ? *word : (value){0};
}

static bool jump(machine *machine, value target)
{
    machine->registers.pc = target.bits;
    return target.is_known;
}

static bool execute(machine *machine, const instruction *instruction)
{
    const unsigned frame_pointer = cpu_x86_64.frame_pointer;
    value first = load(machine, instruction, 0), second = load(machine, instruction, 1);
    bool are_known = first.is_known && second.is_known;
    machine->registers.pc = instruction->next;
    switch (instruction->about.mnemonic) {
    case ZYDIS_MNEMONIC_ENDBR64:
    case ZYDIS_MNEMONIC_NOP:
        return true;
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_LEA:
        return store(machine, instruction, second);
    case ZYDIS_MNEMONIC_ADD:
        return store(machine, instruction, (value){first.bits + second.bits, are_known});
    case ZYDIS_MNEMONIC_SUB:
        return store(machine, instruction, (value){first.bits - second.bits, are_known});
    case ZYDIS_MNEMONIC_PUSH:
        return push(machine, first);
    case ZYDIS_MNEMONIC_POP:
        return store(machine, instruction, pop(machine));
    case ZYDIS_MNEMONIC_LEAVE:
        registers_get(&machine->registers, frame_pointer, &machine->registers.values[RSP]);
        first = pop(machine);
        registers_set(&machine->registers, frame_pointer, first.bits);
        machine->registers.known &= ~((uint64_t)!first.is_known << frame_pointer);
        return true;
    case ZYDIS_MNEMONIC_CALL:
        return push(machine, (value){instruction->next, true}) && jump(machine, first);
    case ZYDIS_MNEMONIC_JMP:
        return jump(machine, first);
    case ZYDIS_MNEMONIC_RET:
        return jump(machine, pop(machine));
    default:
        return false;
    }
}

bool x86_64_evaluate_getter(modules *modules, uint64_t function, uint64_t argument,
                            uint64_t *result)
{
    machine machine = {modules, {.pc = function}, {{0}}};
    registers_set(&machine.registers, RDI, argument);
    registers_set(&machine.registers, RSP, stack_top);
    push(&machine, (value){stack_top, true}); /* as its return address */
    for (int steps = 0; steps < MOST_STEPS && machine.registers.pc != stack_top; steps++) {
        instruction decoded = {0};
        if (!decode(modules, machine.registers.pc, &decoded) || !execute(&machine, &decoded))
            return false;
    }
    return machine.registers.pc == stack_top && registers_get(&machine.registers, RAX, result);
}
