/* Runs an unwind record's program, and writes down what changes at each address. */
#include "tools/audit/cfi.h"

enum {
    CFA = CFI_REGISTERS,
    RETURN_ADDRESS = JITLAMP_X86_64_RETURN_ADDRESS,
    MOST_REMEMBERED = 32,
    OPERAND_MASK = 0x3f
};

typedef struct row {
    jitlamp_frame_rule rules[CFI_REGISTERS + 1];
} row;

typedef struct interpreter {
    const cfi_entry *entry;
    row now;
    row initial;
    row remembered[MOST_REMEMBERED];
    size_t depth;
} interpreter;

static void set(interpreter *state, uint64_t reg, jitlamp_rule_kind kind, int64_t value)
{
    kind = value == (int32_t)value ? kind : JITLAMP_RULE_UNKNOWN;
    if (reg < CFI_REGISTERS)
        state->now.rules[reg] = (jitlamp_frame_rule){0, kind, (uint32_t)reg, (int32_t)value};
}

static void set_cfa(interpreter *state, uint64_t reg, int64_t value)
{
    bool is_plain = reg < RETURN_ADDRESS && value == (int32_t)value;
    state->now.rules[CFA] = (jitlamp_frame_rule){
        0, is_plain ? JITLAMP_RULE_CFA : JITLAMP_RULE_UNKNOWN, (uint32_t)reg, (int32_t)value};
}

static int64_t factored(const interpreter *state, cursor *program, bool is_signed)
{
    return (int64_t)(cursor_leb(program, is_signed) * (uint64_t)state->entry->data_factor);
}

static void run_register_rule(interpreter *state, cursor *program, unsigned opcode, uint64_t reg)
{
    if (opcode == DW_CFA_offset_extended || opcode == DW_CFA_offset_extended_sf) {
        set(state, reg, JITLAMP_RULE_SAVED,
            factored(state, program, opcode == DW_CFA_offset_extended_sf));
    } else if (opcode == DW_CFA_restore_extended) {
        if (reg < CFI_REGISTERS)
            state->now.rules[reg] = state->initial.rules[reg];
    } else if (opcode == DW_CFA_register) {
        set(state, reg, JITLAMP_RULE_IN_REGISTER, (int64_t)cursor_uleb(program));
    } else {
        if (opcode == DW_CFA_expression || opcode == DW_CFA_val_expression)
            cursor_skip(program, cursor_uleb(program));
        else if (opcode == DW_CFA_val_offset || opcode == DW_CFA_val_offset_sf)
            cursor_uleb(program);
        set(state, reg, opcode == DW_CFA_same_value ? JITLAMP_RULE_RESTORED : JITLAMP_RULE_UNKNOWN,
            0);
    }
}

/* Returns how far the instruction advances. */
static uint64_t run_one(interpreter *state, cursor *program)
{
    unsigned opcode = cursor_byte(program), operand = opcode & OPERAND_MASK;
    jitlamp_frame_rule cfa = state->now.rules[CFA];
    uint64_t reg;
    switch (opcode > OPERAND_MASK ? opcode - operand : opcode) {
    case DW_CFA_advance_loc:
        return operand;
    case DW_CFA_advance_loc1:
        return cursor_byte(program);
    case DW_CFA_advance_loc2:
        return cursor_number(program, 2);
    case DW_CFA_advance_loc4:
        return cursor_number(program, 4);
    case DW_CFA_offset:
    case DW_CFA_restore:
        run_register_rule(
            state, program,
            opcode >= DW_CFA_restore ? DW_CFA_restore_extended : DW_CFA_offset_extended, operand);
        return 0;
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
    case DW_CFA_restore_extended:
    case DW_CFA_undefined:
    case DW_CFA_same_value:
    case DW_CFA_register:
    case DW_CFA_expression:
    case DW_CFA_val_expression:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        run_register_rule(state, program, opcode, cursor_uleb(program));
        return 0;
    case DW_CFA_remember_state:
        if (state->depth == MOST_REMEMBERED)
            return cursor_fail(program);
        state->remembered[state->depth++] = state->now;
        return 0;
    case DW_CFA_restore_state:
        if (!state->depth)
            return cursor_fail(program);
        state->now = state->remembered[--state->depth];
        return 0;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
        reg = cursor_uleb(program);
        set_cfa(state, reg,
                opcode == DW_CFA_def_cfa ? (int64_t)cursor_uleb(program)
                                         : factored(state, program, true));
        return 0;
    case DW_CFA_def_cfa_register:
        set_cfa(state, cursor_uleb(program), cfa.value);
        return 0;
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        set_cfa(state, cfa.reg,
                opcode == DW_CFA_def_cfa_offset ? (int64_t)cursor_uleb(program)
                                                : factored(state, program, true));
        return 0;
    case DW_CFA_def_cfa_expression:
        cursor_skip(program, cursor_uleb(program));
        set_cfa(state, RETURN_ADDRESS, 0);
        return 0;
    case DW_CFA_GNU_args_size:
        cursor_uleb(program);
        return 0;
    default:
        return opcode == DW_CFA_nop ? 0 : cursor_fail(program);
    }
}

static bool write_changes(cfi_rules *out, row now, uint32_t offset)
{
    if (now.rules[CFA].kind != JITLAMP_RULE_CFA) {
        now.rules[CFA] = out->held[CFA];
        now.rules[RETURN_ADDRESS].kind = JITLAMP_RULE_UNKNOWN;
    }
    for (size_t at = 0; at <= CFA; at++) {
        jitlamp_frame_rule rule = now.rules[at];
        if (!memcmp(&rule, &out->held[at], sizeof rule))
            continue;
        out->held[at] = rule;
        rule.offset = offset;
        if (!VECTOR_PUSH(&out->rules, rule))
            return false;
    }
    return true;
}

bool cfi_append_rules(const cfi_table *table, const cfi_entry *entry, uint32_t offset,
                      cfi_rules *rules, jitlamp_error *fault)
{
    interpreter state;
    state.entry = entry;
    state.depth = 0;
    for (size_t reg = 0; reg < CFI_REGISTERS; reg++)
        set(&state, reg, reg == RETURN_ADDRESS ? JITLAMP_RULE_UNKNOWN : JITLAMP_RULE_RESTORED, 0);
    set_cfa(&state, RETURN_ADDRESS, 0);
    state.initial = state.now;
    cursor initial = entry->initial, program = entry->program;
    while (cursor_left(&initial))
        run_one(&state, &initial);
    state.initial = state.now;
    for (uint64_t done = 0; done < entry->size;) {
        uint64_t advance =
            cursor_left(&program) ? run_one(&state, &program) * entry->code_factor : entry->size;
        if (initial.fault || program.fault)
            return FAULT_AT(fault, &table->section,
                            (uint64_t)(entry->program.at - table->section.data),
                            "the unwind record has a damaged or unknown instruction");
        if (advance && !write_changes(rules, state.now, offset + (uint32_t)done))
            return FAULT_NO_MEMORY(fault);
        done += advance < entry->size ? advance : entry->size;
    }
    return true;
}
