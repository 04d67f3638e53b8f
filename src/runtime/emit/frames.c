/* The writer follows the frame's state itself, and says every change outright. So a function's
 * later ranges start right, and little rests on DW_CFA_restore and nothing on DW_CFA_restore_state,
 * on which unwinders disagree. Addresses are absolute, because the section is not loaded anywhere.
 */
#include "runtime/emit/frames.h"

#include "format/dwarf.h"

enum {
    DATA_ALIGNMENT = -4,
    CIE_VERSION = 1,
    INLINE_OPERAND_LIMIT = 64,
    MOST_RULE_BYTES = 40 /* with an advance before it */
};

static uint8_t *put_cfa(uint8_t *out, uint32_t reg, int32_t offset)
{
    out = put_operation(out, offset < 0 ? DW_CFA_def_cfa_sf : DW_CFA_def_cfa, reg);
    return offset < 0 ? put_sleb(out, offset / DATA_ALIGNMENT) : put_uleb(out, (uint64_t)offset);
}

/* Each of these two takes the byte for an expression's length, which is short. */
static uint8_t *begin_expression(uint8_t *length, uint32_t reg, int32_t offset)
{
    uint8_t *next = length + 1;
    if (reg > DW_OP_breg31 - DW_OP_breg0)
        return put_sleb(put_operation(next, DW_OP_bregx, reg), offset);
    *next = (uint8_t)(DW_OP_breg0 + reg);
    return put_sleb(next + 1, offset);
}

static uint8_t *end_expression(uint8_t *length, uint8_t *end)
{
    *length = (uint8_t)(end - length - 1);
    return end;
}

static uint8_t *put_indirect_cfa(uint8_t *out, const frame_state *state)
{
    *out++ = DW_CFA_def_cfa_expression;
    uint8_t *next = begin_expression(out, state->cfa_register, state->cfa_offset);
    *next++ = DW_OP_deref;
    if (state->cfa_addend > 0) {
        next = put_operation(next, DW_OP_plus_uconst, (uint64_t)state->cfa_addend);
    } else if (state->cfa_addend) {
        next = put_operation(next, DW_OP_constu, (uint64_t)-(int64_t)state->cfa_addend);
        *next++ = DW_OP_minus;
    }
    return end_expression(out, next);
}

static uint8_t *put_cfa_change(uint8_t *out, const frame_state *from, uint32_t reg, int32_t offset)
{
    if (from->is_cfa_indirect)
        return put_cfa(out, reg, offset);
    if (reg == from->cfa_register && offset == from->cfa_offset)
        return out;
    if (reg == from->cfa_register && offset >= 0)
        return put_operation(out, DW_CFA_def_cfa_offset, (uint64_t)offset);
    if (offset == from->cfa_offset)
        return put_operation(out, DW_CFA_def_cfa_register, reg);
    return put_cfa(out, reg, offset);
}

/* The CFA as an expression, which follows pointers from the state's register and offset. */
static uint8_t *put_cfa_through_pointers(uint8_t *out, const frame_writer *writer)
{
    static const uint8_t load[] = {DW_OP_deref, DW_OP_const1s, (uint8_t)~3, DW_OP_and,
                                   DW_OP_consts};
    *out++ = DW_CFA_def_cfa_expression;
    uint8_t *next = begin_expression(out, writer->state.cfa_register, writer->state.cfa_offset);
    for (unsigned index = 0; index < writer->pointer_count; index++) {
        memcpy(next, load, sizeof load);
        next = put_sleb(next + sizeof load, writer->pointer_offsets[index]);
        *next++ = DW_OP_plus;
    }
    return end_expression(out, next);
}

static uint8_t *put_saved(uint8_t *out, uint32_t reg, int32_t offset)
{
    if (reg < INLINE_OPERAND_LIMIT && offset <= 0)
        return put_operation(out, DW_CFA_offset | reg, (uint64_t)(offset / DATA_ALIGNMENT));
    return put_sleb(put_operation(out, DW_CFA_offset_extended_sf, reg), offset / DATA_ALIGNMENT);
}

static uint8_t *put_register(uint8_t *out, const target_cpu *cpu, uint32_t reg, unsigned kind,
                             int32_t value)
{
    for (const jitlamp_frame_rule *rule = cpu->at_call; !kind && rule->kind; rule++)
        if (rule->kind == JITLAMP_RULE_SAVED && rule->reg == reg) {
            kind = rule->kind;
            value = rule->value;
        }
    if (kind == JITLAMP_RULE_SAVED)
        return put_saved(out, reg, value);
    if (kind == JITLAMP_RULE_SAVED_AT_SP || kind == JITLAMP_RULE_SAVED_AT_FP) {
        uint32_t base = kind == JITLAMP_RULE_SAVED_AT_SP ? cpu->at_call->reg : cpu->frame_pointer;
        out = put_operation(out, DW_CFA_expression, reg);
        return end_expression(out, begin_expression(out, base, value));
    }
    /* The caller's stack pointer is the CFA, not the same value. Only having no rule says so. */
    if (!kind && reg == cpu->at_call->reg) {
        *out = (uint8_t)(DW_CFA_restore | reg);
        return out + 1;
    }
    unsigned opcode = kind == JITLAMP_RULE_UNKNOWN ? DW_CFA_undefined : DW_CFA_register;
    out = put_operation(out, kind ? opcode : DW_CFA_same_value, reg);
    return kind == JITLAMP_RULE_IN_REGISTER ? put_uleb(out, (uint64_t)value) : out;
}

static void write_difference(const frame_writer *writer, const frame_state *from,
                             const frame_state *to)
{
    uint8_t *out = buffer_room(writer->out, (1 + (size_t)JITLAMP_REGISTER_COUNT) * MOST_RULE_BYTES);
    if (!out)
        return;
    out = to->is_cfa_indirect ? put_indirect_cfa(out, to)
                              : put_cfa_change(out, from, to->cfa_register, to->cfa_offset);
    for (uint32_t reg = 0; reg < JITLAMP_REGISTER_COUNT; reg++)
        if (from->kinds[reg] != to->kinds[reg] ||
            (to->kinds[reg] && from->values[reg] != to->values[reg]))
            out = put_register(out, writer->cpu, reg, to->kinds[reg],
                               to->kinds[reg] ? to->values[reg] : 0);
    buffer_wrote_until(writer->out, out);
}

static uint8_t *put_advance(uint8_t *out, uint32_t distance)
{
    if (distance < INLINE_OPERAND_LIMIT) {
        *out = (uint8_t)(DW_CFA_advance_loc | distance);
        return out + 1;
    }
    /* All four bytes are stored, and the low ones are kept. */
    memcpy(out + 1, &distance, sizeof distance);
    if (distance <= UINT8_MAX) {
        *out = DW_CFA_advance_loc1;
        return out + 1 + sizeof(uint8_t);
    }
    *out = distance <= UINT16_MAX ? DW_CFA_advance_loc2 : DW_CFA_advance_loc4;
    return out + 1 + (distance <= UINT16_MAX ? sizeof(uint16_t) : sizeof distance);
}

static void end_entry(buffer *out, size_t body)
{
    for (size_t padding = -out->size % 4; padding; padding--)
        buffer_u8(out, DW_CFA_nop);
    buffer_end_record(out, body);
}

void frames_write_cie(buffer *out, const target_cpu *cpu)
{
    size_t body = buffer_begin_record(out);
    buffer_u32(out, 0); /* marks a CIE */
    buffer_u8(out, CIE_VERSION);
    buffer_u8(out, 0);   /* no augmentation */
    buffer_uleb(out, 1); /* code alignment */
    buffer_sleb(out, DATA_ALIGNMENT);
    buffer_u8(out, cpu->return_address);
    uint8_t *next;
    for (const jitlamp_frame_rule *rule = cpu->at_call;
         rule->kind && (next = buffer_room(out, MOST_RULE_BYTES)); rule++)
        buffer_wrote_until(out, rule->kind == JITLAMP_RULE_CFA
                                    ? put_cfa(next, rule->reg, rule->value)
                                    : put_saved(next, rule->reg, rule->value));
    end_entry(out, body);
}

static void fetch_rule(frame_writer *writer)
{
    if (writer->kind == JITLAMP_FRAME_POINTER) {
        if (!writer->preset->kind && writer->rows_left) {
            writer->rows_left--;
            function_next_return(&writer->rows, &writer->preset_offset);
            writer->preset = writer->cpu->epilogue;
        }
        jitlamp_frame_rule rule = *writer->preset;
        rule.offset += writer->preset_offset;
        writer->rule = rule;
        writer->preset += rule.kind != 0;
    } else if (writer->rows_left) {
        writer->rows_left--;
        function_next_rule(&writer->rows, &writer->rule);
    } else {
        writer->rule = (jitlamp_frame_rule){0};
    }
}

static void reset_state(frame_state *state, const target_cpu *cpu)
{
    state->cfa_register = cpu->at_call->reg;
    state->cfa_offset = cpu->at_call->value;
    state->is_cfa_indirect = false;
    memset(state->kinds, 0, sizeof state->kinds); /* a value counts only beside a kind */
}

void frames_begin(frame_writer *writer, buffer *out, const target_cpu *cpu, frame_reader reader,
                  const function_fields *fields)
{
    writer->out = out;
    writer->cpu = cpu;
    writer->reader = reader;
    writer->ends_stack = false;
    writer->kind = fields->frame;
    writer->rows = fields->frame_rows;
    writer->rows_left = fields->frame_row_count;
    writer->preset = cpu->prologue;
    writer->preset_offset = 0;
    writer->rule.offset = 0;
    writer->pointer_count = 0;
    reset_state(&writer->state, cpu);
    fetch_rule(writer);
}

static bool is_preserved(const target_cpu *cpu, uint32_t reg)
{
    return cpu->preserved[reg / 64] >> reg % 64 & 1;
}

static bool can_read(const frame_writer *writer, uint32_t reg)
{
    return is_preserved(writer->cpu, reg) ||
           (writer->reader == READER_BOTH && reg < writer->cpu->return_address);
}

static bool can_use(const frame_writer *writer, unsigned kind, uint32_t reg, int32_t value)
{
    if (writer->reader == READER_DEBUGGER)
        return true;
    if (kind == JITLAMP_RULE_CFA)
        return reg == writer->cpu->at_call->reg || can_read(writer, reg);
    if (kind == JITLAMP_RULE_IN_REGISTER)
        return can_read(writer, (uint32_t)value);
    return kind != JITLAMP_RULE_UNKNOWN || !is_preserved(writer->cpu, reg);
}

static bool can_use_state(const frame_writer *writer)
{
    const frame_state *state = &writer->state;
    for (uint32_t reg = 0; reg < JITLAMP_REGISTER_COUNT; reg++)
        if (state->kinds[reg] && !can_use(writer, state->kinds[reg], reg, state->values[reg]))
            return false;
    return can_use(writer, JITLAMP_RULE_CFA, state->cfa_register, 0);
}

/* The state as the reader has been given it. */
static frame_state given_state(const frame_writer *writer)
{
    if (!writer->ends_stack)
        return writer->state;
    frame_state last = {0};
    reset_state(&last, writer->cpu);
    last.kinds[writer->cpu->return_address] = JITLAMP_RULE_UNKNOWN;
    return last;
}

static void update_state(frame_writer *writer, jitlamp_frame_rule rule)
{
    frame_state *state = &writer->state;
    if (rule.kind == JITLAMP_RULE_CFA) {
        state->cfa_register = rule.reg;
        state->cfa_offset = rule.value;
        state->is_cfa_indirect = false;
    } else if (rule.kind == JITLAMP_RULE_CFA_INDIRECT) {
        state->is_cfa_indirect = true;
        state->cfa_addend = rule.value;
    } else if (rule.kind == JITLAMP_RULE_REMEMBER) {
        writer->remembered = *state;
    } else if (rule.kind == JITLAMP_RULE_RECALL) {
        *state = writer->remembered;
    } else {
        state->kinds[rule.reg] = rule.kind == JITLAMP_RULE_RESTORED ? 0 : (uint8_t)rule.kind;
        state->values[rule.reg] = rule.value;
    }
}

/* For the rare rule that may change more than one thing that the reader has. */
static void apply_by_difference(frame_writer *writer, jitlamp_frame_rule rule)
{
    frame_state before = given_state(writer);
    update_state(writer, rule);
    writer->ends_stack = !can_use_state(writer);
    frame_state after = given_state(writer);
    write_difference(writer, &before, &after);
}

/* `distance` is from the rule before. */
static void apply_rule(frame_writer *writer, uint32_t distance)
{
    uint8_t *out = buffer_room(writer->out, MOST_RULE_BYTES);
    if (!out)
        return;
    if (distance)
        out = put_advance(out, distance);
    jitlamp_frame_rule rule = writer->rule;
    if (rule.reg == REGISTER_POINTER_AT_CFA) {
        writer->pointer_offsets[writer->pointer_count++] = rule.value;
        buffer_wrote_until(writer->out,
                           writer->ends_stack ? out : put_cfa_through_pointers(out, writer));
    } else if (writer->ends_stack || rule.kind == JITLAMP_RULE_RECALL ||
               rule.kind == JITLAMP_RULE_CFA_INDIRECT ||
               !can_use(writer, rule.kind, rule.reg, rule.value)) {
        buffer_wrote_until(writer->out, out);
        apply_by_difference(writer, rule);
    } else {
        unsigned kind = rule.kind == JITLAMP_RULE_RESTORED ? 0 : rule.kind;
        if (kind == JITLAMP_RULE_CFA)
            out = put_cfa_change(out, &writer->state, rule.reg, rule.value);
        else if (kind != JITLAMP_RULE_REMEMBER)
            out = put_register(out, writer->cpu, rule.reg, kind, rule.value);
        buffer_wrote_until(writer->out, out);
        update_state(writer, rule);
    }
}

void frames_write_range(frame_writer *writer, const range_node *range, uint32_t offset)
{
    if (writer->kind == JITLAMP_FRAME_UNKNOWN)
        return;
    buffer *out = writer->out;
    size_t body = out->size + sizeof(uint32_t);
    /* The record's length comes later. After it is the distance back to the CIE. */
    const uint64_t header[] = {(uint64_t)body << 32, range->start, range->length};
    buffer_append(out, header, sizeof header);
    if (offset) {
        frame_state at_call = {0};
        reset_state(&at_call, writer->cpu);
        frame_state given = given_state(writer);
        write_difference(writer, &at_call, &given);
    }
    for (uint32_t end = offset + range->length; writer->rule.kind && writer->rule.offset < end;) {
        uint32_t distance = writer->rule.offset > offset ? writer->rule.offset - offset : 0;
        offset += distance;
        apply_rule(writer, distance);
        fetch_rule(writer);
    }
    end_entry(out, body);
}

bool frames_write_alone(frame_writer *writer, const range_node *range, uint32_t offset)
{
    if (writer->kind == JITLAMP_FRAME_UNKNOWN)
        return false;
    writer->out->size = 0;
    frames_write_cie(writer->out, writer->cpu);
    frames_write_range(writer, range, offset);
    return true;
}
