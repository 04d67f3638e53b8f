#include "tools/dwarf/cfi_interpreter.h"

#include "format/dwarf.h"

#include <elf.h>

enum {
    OPERAND_MASK = 0x3f
};

static register_rule *column_of(cfi_row *row, uint64_t number)
{
    if (number < CFI_REGISTERS)
        return &row->rules.registers[number];
    return number == row->return_column ? &row->return_address : NULL;
}

static void set_rule(cfi_interpreter *interpreter, uint64_t number, register_rule rule)
{
    register_rule *column = column_of(&interpreter->now.row, number);
    if (column)
        *column = rule;
}

static void restore_rule(cfi_interpreter *interpreter, uint64_t number)
{
    const register_rule *initial = column_of(&interpreter->initial, number);
    if (initial)
        set_rule(interpreter, number, *initial);
}

static register_rule from_cfa(uint64_t offset, bool is_in_memory)
{
    return (register_rule){.kind = RULE_FROM_CFA, .is_in_memory = is_in_memory, .offset = offset};
}

static uint64_t read_factored(cfi_interpreter *interpreter, bool is_signed)
{
    return cursor_leb(&interpreter->instructions, is_signed) *
           (uint64_t)interpreter->fde->cie.data_factor;
}

/* No CPU has a register with a higher number, so one is a sign of damage. */
static uint16_t read_number(cursor *from)
{
    uint64_t number = cursor_uleb(from);
    return (uint16_t)(number > UINT16_MAX ? cursor_fail(from) : number);
}

static register_rule read_register(cursor *from)
{
    return (register_rule){.kind = RULE_FROM_REGISTER, .reg = read_number(from)};
}

static register_rule read_expression(cursor *from, bool is_in_memory)
{
    uint64_t size = cursor_uleb(from);
    cursor code = cursor_take(from, size > UINT32_MAX ? UINT64_MAX : size);
    return (register_rule){.kind = RULE_EXPRESSION,
                           .is_in_memory = is_in_memory,
                           .expression_size = (uint32_t)cursor_left(&code),
                           .expression = code.at};
}

/* Reads what follows the register's number in an instruction that gives it a rule. */
static register_rule read_rule(cfi_interpreter *interpreter, unsigned opcode)
{
    cursor *from = &interpreter->instructions;
    switch (opcode) {
    case DW_CFA_undefined:
        return (register_rule){.kind = RULE_LOST};
    case DW_CFA_same_value:
        return (register_rule){.kind = RULE_SAME};
    case DW_CFA_register:
        return read_register(from);
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        return from_cfa(read_factored(interpreter, opcode == DW_CFA_offset_extended_sf), true);
    case DW_CFA_GNU_negative_offset_extended:
        return from_cfa(-read_factored(interpreter, false), true);
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        return from_cfa(read_factored(interpreter, opcode == DW_CFA_val_offset_sf), false);
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        return read_expression(from, opcode == DW_CFA_expression);
    default:
        cursor_fail(from);
        return (register_rule){.kind = RULE_LOST};
    }
}

/* DWARF forbids changing only the register or the offset while an expression gives the CFA. But
 * hand-written assembly does, and libgcc and gdb then keep the offset from before the expression.
 */
static void define_cfa(cfi_interpreter *interpreter, unsigned opcode)
{
    cursor *from = &interpreter->instructions;
    cfi_state *now = &interpreter->now;
    register_rule *cfa = &now->row.rules.cfa;
    if (opcode == DW_CFA_def_cfa_expression)
        *cfa = read_expression(from, false);
    else if (opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf)
        *cfa = read_register(from);
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
        now->cfa_offset = cursor_uleb(from);
    else if (opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf)
        now->cfa_offset = read_factored(interpreter, true);
    if (cfa->kind == RULE_FROM_REGISTER)
        cfa->offset = now->cfa_offset;
}

/* SPARC's `save` turns the caller's out registers into the in registers, and keeps the caller's
 * other sixteen at the CFA. */
static void save_register_window(cfi_interpreter *interpreter)
{
    for (unsigned number = 8; number < 16; number++)
        set_rule(interpreter, number,
                 (register_rule){.kind = RULE_FROM_REGISTER, .reg = (uint16_t)(number + 16)});
    for (uint64_t number = 16; number < 32; number++)
        set_rule(interpreter, number,
                 from_cfa((number - 16) * interpreter->fde->cie.address_size, true));
}

/* On AArch64, these opcodes say where the return address carries a signature. An unwinder clears
 * those bits of every return address, so no rule changes. */
static void run_cpu_specific(cfi_interpreter *interpreter, unsigned opcode)
{
    unsigned machine = interpreter->section->machine;
    bool is_sparc = machine == EM_SPARC || machine == EM_SPARC32PLUS || machine == EM_SPARCV9;
    if (is_sparc && opcode == DW_CFA_GNU_window_save)
        save_register_window(interpreter);
    else if (machine != EM_AARCH64)
        cursor_fail(&interpreter->instructions);
}

static void change_rules(cfi_interpreter *interpreter, unsigned opcode)
{
    cursor *from = &interpreter->instructions;
    switch (opcode) {
    case DW_CFA_nop:
        break;
    case DW_CFA_offset ... DW_CFA_offset + OPERAND_MASK:
        set_rule(interpreter, opcode & OPERAND_MASK,
                 read_rule(interpreter, DW_CFA_offset_extended));
        break;
    case DW_CFA_restore ... DW_CFA_restore + OPERAND_MASK:
        restore_rule(interpreter, opcode & OPERAND_MASK);
        break;
    case DW_CFA_restore_extended:
        restore_rule(interpreter, read_number(from));
        break;
    case DW_CFA_remember_state:
        if (interpreter->depth == CFI_MOST_REMEMBERED)
            cursor_fail(from);
        else
            interpreter->remembered[interpreter->depth++] = interpreter->now;
        break;
    case DW_CFA_restore_state:
        if (!interpreter->depth)
            cursor_fail(from);
        else
            interpreter->now = interpreter->remembered[--interpreter->depth];
        break;
    case DW_CFA_def_cfa ... DW_CFA_def_cfa_expression:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_offset_sf:
        define_cfa(interpreter, opcode);
        break;
    case DW_CFA_GNU_args_size: /* matters only to code that resumes at a landing pad */
        cursor_uleb(from);
        break;
    case DW_CFA_AARCH64_negate_ra_state:
    case DW_CFA_AARCH64_negate_ra_state_with_pc:
        run_cpu_specific(interpreter, opcode);
        break;
    default: {
        uint16_t number = read_number(from);
        set_rule(interpreter, number, read_rule(interpreter, opcode));
    }
    }
}

static uint64_t read_distance_to_address(cfi_interpreter *interpreter)
{
    const cfi_fde *fde = interpreter->fde;
    cursor *from = &interpreter->instructions;
    uint64_t address = cfi_read_pointer(interpreter->section, from, fde->cie.address_encoding,
                                        fde->cie.address_size, fde->address);
    return address < interpreter->address ? cursor_fail(from) : address - interpreter->address;
}

/* Runs one instruction, and returns by how many bytes of code it advances. */
static uint64_t run_one(cfi_interpreter *interpreter)
{
    cursor *from = &interpreter->instructions;
    unsigned opcode = cursor_byte(from);
    uint64_t units, bytes;
    switch (opcode) {
    case DW_CFA_advance_loc ... DW_CFA_advance_loc + OPERAND_MASK:
        units = opcode & OPERAND_MASK;
        break;
    case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
        units = cursor_number(from, 1U << (opcode - DW_CFA_advance_loc1));
        break;
    case DW_CFA_MIPS_advance_loc8:
        units = cursor_number(from, 8);
        break;
    case DW_CFA_set_loc:
        return read_distance_to_address(interpreter);
    default:
        change_rules(interpreter, opcode);
        return 0;
    }
    return __builtin_mul_overflow(units, interpreter->fde->cie.code_factor, &bytes)
               ? cursor_fail(from)
               : bytes;
}

void cfi_interpreter_start(cfi_interpreter *interpreter, const cfi_section *section,
                           const cfi_fde *fde)
{
    const register_rule unspecified = {.kind = RULE_UNSPECIFIED};
    cfi_row *initial = &interpreter->initial;
    *initial = (cfi_row){.rules = {.cfa = unspecified, .is_signal = fde->cie.is_signal},
                         .return_column = fde->cie.return_column,
                         .return_address = unspecified};
    for (unsigned number = 0; number < CFI_REGISTERS; number++)
        initial->rules.registers[number] = unspecified;
    interpreter->section = section;
    interpreter->fde = fde;
    interpreter->address = fde->address;
    interpreter->now = (cfi_state){*initial, 0};
    interpreter->depth = 0;

    interpreter->instructions = fde->cie.instructions;
    while (cursor_left(&interpreter->instructions))
        run_one(interpreter);
    interpreter->is_damaged = interpreter->instructions.fault;
    *initial = interpreter->now.row;
    interpreter->instructions = fde->instructions;
}

const cfi_row *cfi_interpreter_next(cfi_interpreter *interpreter)
{
    uint64_t left = interpreter->fde->size - (interpreter->address - interpreter->fde->address);
    if (!left || interpreter->is_damaged)
        return NULL;
    uint64_t advance = 0;
    while (!advance && cursor_left(&interpreter->instructions))
        advance = run_one(interpreter);
    interpreter->is_damaged = interpreter->instructions.fault;
    if (interpreter->is_damaged)
        return NULL;
    cfi_row *row = &interpreter->now.row;
    row->start = interpreter->address;
    interpreter->address += advance && advance < left ? advance : left;
    row->end = interpreter->address;
    if (row->return_column < CFI_REGISTERS)
        row->return_address = row->rules.registers[row->return_column];
    return row;
}
