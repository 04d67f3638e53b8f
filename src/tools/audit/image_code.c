/* The references in instructions. A branch that stays within its function is none: it does not
 * change when the function moves. */
#include "tools/audit/image_steps.h"
#include "tools/audit/instruction.h"

enum {
    REGISTERS = 16,
    LONGEST_WAIT = 8 /* instructions, from loading a table's entry to adding the table to it */
};

typedef struct code_walk {
    image *image;
    size_t stated_count; /* of references; they are sorted */
    const part *code;
    part_instruction instruction;
    /* A table of relative addresses is read by `lea t; movsxd x, [t + 4 * i]; add x, t`. */
    size_t hint_in[REGISTERS]; /* an index + 1 */
    unsigned table_register;
    unsigned wait;
    uint32_t thread_registers; /* a bit for each that the thread's address has been put in */
    bool is_out_of_memory;
} code_walk;

static bool is_relative(uint16_t type)
{
    return type == R_X86_64_PC32 || type == R_X86_64_PC8 || type == R_X86_64_GOTPCREL ||
           type == R_X86_64_GOTTPOFF || type == R_X86_64_TLSGD || type == R_X86_64_TLSLD ||
           type == R_X86_64_GOTPC32_TLSDESC;
}

/* Completes a relocation in the field, or else adds `found` if that has a type. */
static reference *note(code_walk *walk, unsigned offset, unsigned bits, reference found)
{
    image *image = walk->image;
    found.address = walk->instruction.address + offset;
    found.width = (uint8_t)(bits / 8);
    reference *stated = image_reference_at(image, walk->stated_count, found.address);
    if (stated) {
        /* The CPU counts from the instruction's end, and the linker from the field. */
        if (is_relative(stated->type))
            stated->addend =
                (int64_t)((uint64_t)stated->addend + walk->instruction.length - offset);
        return stated;
    }
    bool is_inward = found.target - walk->code->address < walk->code->size;
    if (!found.type || (found.type == R_X86_64_PC32 && is_inward))
        return NULL;
    walk->is_out_of_memory |= !VECTOR_PUSH(&image->references, found);
    return walk->is_out_of_memory ? NULL : &image->references.items[image->references.count - 1];
}

static reference relative(const code_walk *walk, int64_t distance)
{
    uint64_t end = walk->instruction.address + walk->instruction.length;
    return (reference){.target = end + (uint64_t)distance, .type = R_X86_64_PC32};
}

/* A compiler may negate an address, to subtract it by adding. */
static reference guess(const code_walk *walk, uint64_t number)
{
    bool is_negated = (int64_t)number < 0;
    reference guess = {.target = is_negated ? -number : number, .is_guess = true};
    if (image_may_point_to(walk->image, guess.target))
        guess.type = is_negated ? R_X86_64_32S : R_X86_64_32;
    return guess;
}

static unsigned number_of(ZydisRegister name)
{
    return name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15
               ? (unsigned)(name - ZYDIS_REGISTER_RAX)
               : REGISTERS;
}

static void add_hint(code_walk *walk, const reference *reference, uint8_t width)
{
    image *image = walk->image;
    table_hint hint = {reference_target(reference).address, walk->code, width, false};
    walk->is_out_of_memory |= !VECTOR_PUSH(&image->hints, hint);
    const ZydisDecodedOperand *result = &walk->instruction.operands[0];
    if (result->type == ZYDIS_OPERAND_TYPE_REGISTER && number_of(result->reg.value) < REGISTERS)
        walk->hint_in[number_of(result->reg.value)] = image->hints.count;
}

/* Whether the linker may have put a thread-local variable's offset in the operand. It has four
 * bytes for that, where a compiler would use one for a small distance of its own. */
static bool is_of_thread(code_walk *walk, const ZydisDecodedOperand *operand)
{
    const ZydisDecodedOperand *result = &walk->instruction.operands[0];
    int64_t distance = operand->mem.disp.value;
    bool is_in_segment = operand->mem.segment == ZYDIS_REGISTER_FS;
    if (is_in_segment && !distance && result->type == ZYDIS_OPERAND_TYPE_REGISTER)
        walk->thread_registers |= 1U << number_of(result->reg.value);
    if (distance >= 0 || -(uint64_t)distance > walk->image->thread_size ||
        walk->image->file.elf->type == ET_REL)
        return false;
    unsigned base = number_of(operand->mem.base);
    return is_in_segment || (base < REGISTERS && walk->thread_registers &&
                             (distance >= INT8_MIN || walk->thread_registers >> base & 1));
}

static void note_memory(code_walk *walk, const ZydisDecodedOperand *operand)
{
    const image *image = walk->image;
    const ZydisDecodedInstruction *decoded = &walk->instruction.decoded;
    int64_t distance = decoded->raw.disp.value;
    bool is_from_here = operand->mem.base == ZYDIS_REGISTER_RIP;
    reference found = is_from_here ? relative(walk, distance) : guess(walk, (uint64_t)distance);
    if (is_of_thread(walk, operand))
        found = (reference){
            .target = image_thread_address(image, image->thread_size + (uint64_t)distance),
            .type = R_X86_64_TPOFF32};
    reference *noted = note(walk, decoded->raw.disp.offset, decoded->raw.disp.size, found);
    if (!noted)
        return;
    bool is_indexed = operand->mem.index || (operand->mem.base && !is_from_here);
    bool is_taken = operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN;
    if (!is_taken && !is_indexed && noted->type != R_X86_64_GOTPCREL)
        noted->access = operand->size / 8 > UINT8_MAX ? UINT8_MAX : (uint8_t)(operand->size / 8);
    if (!noted->name && (is_from_here ? is_taken : !operand->mem.base && operand->mem.scale == 8))
        add_hint(walk, noted, is_from_here ? 4 : 8);
}

static void note_displacement(code_walk *walk)
{
    part_instruction *instruction = &walk->instruction;
    if (!instruction_read_operands(instruction))
        return;
    for (unsigned at = 0; at < instruction->decoded.operand_count; at++) {
        const ZydisDecodedOperand *operand = &instruction->operands[at];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            operand->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN) {
            note_memory(walk, operand);
            return;
        }
    }
}

/* A linker turns the load of a thread-local variable's offset from the GOT into a move of that
 * offset, which is negative. The type is 0 if the immediate is not within such a variable. */
static reference guess_thread_offset(const code_walk *walk, int64_t number)
{
    const image *image = walk->image;
    const ZydisDecodedInstruction *decoded = &walk->instruction.decoded;
    if (decoded->mnemonic != ZYDIS_MNEMONIC_MOV || decoded->operand_width != 64 ||
        decoded->raw.modrm.mod != 3 || image->file.elf->type == ET_REL || number >= 0 ||
        -(uint64_t)number > image->thread_size)
        return (reference){0};
    uint64_t target = image_thread_address(image, image->thread_size + (uint64_t)number);
    return (reference){.target = target,
                       .type = image_part_at(image, target) ? R_X86_64_TPOFF32 : 0,
                       .is_guess = true};
}

static void note_immediate(code_walk *walk)
{
    const ZydisDecodedInstruction *decoded = &walk->instruction.decoded;
    const struct ZydisDecodedInstructionRawImm_ *field = &decoded->raw.imm[0];
    ZydisMnemonic mnemonic = decoded->mnemonic;
    bool takes_addresses = mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_PUSH ||
                           mnemonic == ZYDIS_MNEMONIC_CMP || mnemonic == ZYDIS_MNEMONIC_ADD ||
                           mnemonic == ZYDIS_MNEMONIC_SUB;
    reference offset = guess_thread_offset(walk, field->value.s);
    if (field->is_relative)
        note(walk, field->offset, field->size, relative(walk, field->value.s));
    else if (offset.type)
        note(walk, field->offset, field->size, offset);
    else if (field->size >= 32 && takes_addresses)
        note(walk, field->offset, field->size, guess(walk, field->value.u));
}

/* Whether the instruction is the sum of a register and another, by `add` or by `lea`. */
static bool adds_register(part_instruction *instruction, unsigned number)
{
    const ZydisDecodedOperand *first = instruction->operands, *second = first + 1;
    ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    if ((mnemonic != ZYDIS_MNEMONIC_ADD && mnemonic != ZYDIS_MNEMONIC_LEA) ||
        !instruction_read_operands(instruction) || first->type != ZYDIS_OPERAND_TYPE_REGISTER)
        return false;
    if (second->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return number_of(first->reg.value) == number || number_of(second->reg.value) == number;
    return mnemonic == ZYDIS_MNEMONIC_LEA && second->mem.base && second->mem.scale == 1 &&
           !second->mem.disp.value &&
           (number_of(second->mem.base) == number || number_of(second->mem.index) == number);
}

static void watch_tables(code_walk *walk)
{
    part_instruction *instruction = &walk->instruction;
    const ZydisDecodedOperand *operands = instruction->operands;
    ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    walk->wait -= walk->wait > 0;
    if (mnemonic == ZYDIS_MNEMONIC_MOVSXD && instruction_read_operands(instruction) &&
        operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY) {
        walk->table_register = number_of(operands[1].mem.base);
        walk->wait = walk->table_register < REGISTERS ? LONGEST_WAIT : 0;
    }
    if (!walk->wait || !adds_register(instruction, walk->table_register))
        return;
    size_t hint = walk->hint_in[walk->table_register];
    if (hint && !walk->is_out_of_memory)
        walk->image->hints.items[hint - 1].is_added_to_entry = true;
}

bool image_decode(image *image)
{
    for (size_t at = 0, stated_count = image->references.count; at < image->parts.count; at++) {
        const part *code = &image->parts.items[at];
        if (!code->is_code)
            continue;
        code_walk walk = {.image = image, .stated_count = stated_count, .code = code};
        part_instruction *instruction = &walk.instruction;
        instruction_init(instruction);
        for (uint64_t offset = 0; offset < code->size; offset += instruction->length) {
            instruction_read(instruction, code, offset);
            if (!instruction->is_valid)
                continue;
            if (instruction->decoded.raw.disp.size >= 32)
                note_displacement(&walk);
            if (instruction->decoded.raw.imm[0].size)
                note_immediate(&walk);
            watch_tables(&walk);
        }
        if (walk.is_out_of_memory)
            return false;
    }
    return true;
}
