/* The writer follows the frame's state itself, and says every change outright. So a function's
 * later ranges start right, and little rests on DW_CFA_restore and nothing on DW_CFA_restore_state,
 * on which unwinders disagree. Addresses are absolute, because the section is not loaded anywhere.
 */
#include "runtime/emit/frames.h"

#include "format/dwarf.h"

enum {
    DATA_ALIGNMENT = -4,
    CIE_VERSION = 1,
    INLINE_OPERAND_LIMIT = 64
};

static void write_cfa(buffer *out, uint32_t reg, int32_t offset)
{
    buffer_u8(out, offset < 0 ? DW_CFA_def_cfa_sf : DW_CFA_def_cfa);
    buffer_uleb(out, reg);
    if (offset < 0)
        buffer_sleb(out, offset / DATA_ALIGNMENT);
    else
        buffer_uleb(out, (uint64_t)offset);
}

static void write_cfa_change(buffer *out, const frame_state *from, uint32_t reg, int32_t offset)
{
    if (reg == from->cfa_register && offset == from->cfa_offset)
        return;
    if (reg == from->cfa_register && offset >= 0) {
        buffer_u8(out, DW_CFA_def_cfa_offset);
        buffer_uleb(out, (uint64_t)offset);
    } else if (offset == from->cfa_offset) {
        buffer_u8(out, DW_CFA_def_cfa_register);
        buffer_uleb(out, reg);
    } else {
        write_cfa(out, reg, offset);
    }
}

static void write_saved(buffer *out, uint32_t reg, int32_t offset)
{
    if (reg < INLINE_OPERAND_LIMIT && offset <= 0) {
        buffer_u8(out, DW_CFA_offset | reg);
        buffer_uleb(out, (uint64_t)(offset / DATA_ALIGNMENT));
    } else {
        buffer_u8(out, DW_CFA_offset_extended_sf);
        buffer_uleb(out, reg);
        buffer_sleb(out, offset / DATA_ALIGNMENT);
    }
}

static void write_register(const frame_writer *writer, uint32_t reg, unsigned kind, int32_t value)
{
    for (const jitlamp_frame_rule *rule = writer->cpu->at_call; !kind && rule->kind; rule++)
        if (rule->kind == JITLAMP_RULE_SAVED && rule->reg == reg) {
            kind = rule->kind;
            value = rule->value;
        }
    if (kind == JITLAMP_RULE_SAVED) {
        write_saved(writer->out, reg, value);
        return;
    }
    /* The caller's stack pointer is the CFA, not the same value. Only having no rule says so. */
    if (!kind && reg == writer->cpu->at_call->reg) {
        buffer_u8(writer->out, DW_CFA_restore | reg);
        return;
    }
    unsigned opcode = kind == JITLAMP_RULE_UNKNOWN ? DW_CFA_undefined : DW_CFA_register;
    buffer_u8(writer->out, kind ? opcode : DW_CFA_same_value);
    buffer_uleb(writer->out, reg);
    if (kind == JITLAMP_RULE_IN_REGISTER)
        buffer_uleb(writer->out, (uint64_t)value);
}

static void write_difference(const frame_writer *writer, const frame_state *from,
                             const frame_state *to)
{
    write_cfa_change(writer->out, from, to->cfa_register, to->cfa_offset);
    for (uint32_t reg = 0; reg < JITLAMP_REGISTER_COUNT; reg++)
        if (from->kinds[reg] != to->kinds[reg] ||
            (to->kinds[reg] && from->values[reg] != to->values[reg]))
            write_register(writer, reg, to->kinds[reg], to->kinds[reg] ? to->values[reg] : 0);
}

static void write_advance(buffer *out, uint32_t distance)
{
    if (distance < INLINE_OPERAND_LIMIT) {
        buffer_u8(out, DW_CFA_advance_loc | distance);
    } else if (distance <= UINT8_MAX) {
        buffer_u8(out, DW_CFA_advance_loc1);
        buffer_u8(out, distance);
    } else if (distance <= UINT16_MAX) {
        buffer_u8(out, DW_CFA_advance_loc2);
        buffer_u16(out, (uint16_t)distance);
    } else {
        buffer_u8(out, DW_CFA_advance_loc4);
        buffer_u32(out, distance);
    }
}

static void end_entry(buffer *out, size_t body)
{
    for (size_t padding = -out->size % 4; padding; padding--)
        buffer_u8(out, DW_CFA_nop);
    buffer_end_record(out, body);
}

void frames_write_common(buffer *out, const cpu *cpu)
{
    size_t body = buffer_begin_record(out);
    buffer_u32(out, 0); /* marks a CIE */
    buffer_u8(out, CIE_VERSION);
    buffer_u8(out, 0);   /* no augmentation */
    buffer_uleb(out, 1); /* code alignment */
    buffer_sleb(out, DATA_ALIGNMENT);
    buffer_u8(out, cpu->return_address);
    write_cfa(out, cpu->at_call->reg, cpu->at_call->value);
    for (const jitlamp_frame_rule *rule = cpu->at_call + 1; rule->kind; rule++)
        write_saved(out, rule->reg, rule->value);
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
        writer->rule = *writer->preset;
        writer->rule.offset += writer->preset_offset;
        writer->preset += writer->rule.kind != 0;
    } else if (writer->rows_left) {
        writer->rows_left--;
        function_next_rule(&writer->rows, &writer->rule);
    } else {
        writer->rule = (jitlamp_frame_rule){0};
    }
}

static void reset_state(frame_state *state, const cpu *cpu)
{
    *state = (frame_state){.cfa_register = cpu->at_call->reg, .cfa_offset = cpu->at_call->value};
}

void frames_begin(frame_writer *writer, buffer *out, const cpu *cpu, const function_fields *fields)
{
    writer->out = out;
    writer->cpu = cpu;
    writer->kind = fields->frame;
    writer->rows = fields->frame_rows;
    writer->rows_left = fields->frame_row_count;
    writer->preset = cpu->prologue;
    writer->preset_offset = 0;
    writer->rule.offset = 0;
    reset_state(&writer->state, cpu);
    fetch_rule(writer);
}

static void apply_rule(frame_writer *writer)
{
    frame_state *state = &writer->state;
    jitlamp_frame_rule rule = writer->rule;
    if (rule.kind == JITLAMP_RULE_CFA) {
        write_cfa_change(writer->out, state, rule.reg, rule.value);
        state->cfa_register = rule.reg;
        state->cfa_offset = rule.value;
    } else if (rule.kind == JITLAMP_RULE_REMEMBER) {
        writer->remembered = *state;
    } else if (rule.kind == JITLAMP_RULE_RECALL) {
        write_difference(writer, state, &writer->remembered);
        *state = writer->remembered;
    } else {
        state->kinds[rule.reg] = rule.kind == JITLAMP_RULE_RESTORED ? 0 : (uint8_t)rule.kind;
        state->values[rule.reg] = rule.value;
        write_register(writer, rule.reg, state->kinds[rule.reg], rule.value);
    }
    fetch_rule(writer);
}

void frames_write_range(frame_writer *writer, const range_node *range, uint32_t offset)
{
    if (writer->kind == JITLAMP_FRAME_UNKNOWN)
        return;
    buffer *out = writer->out;
    size_t body = buffer_begin_record(out);
    buffer_u32(out, (uint32_t)body); /* the distance back to the CIE */
    buffer_u64(out, range->start);
    buffer_u64(out, range->length);
    if (offset) {
        frame_state at_call;
        reset_state(&at_call, writer->cpu);
        write_difference(writer, &at_call, &writer->state);
    }
    for (uint32_t end = offset + range->length; writer->rule.kind && writer->rule.offset < end;) {
        if (writer->rule.offset > offset) {
            write_advance(out, writer->rule.offset - offset);
            offset = writer->rule.offset;
        }
        apply_rule(writer);
    }
    end_entry(out, body);
}

bool frames_write_alone(frame_writer *writer, const range_node *range, uint32_t offset)
{
    if (writer->kind == JITLAMP_FRAME_UNKNOWN)
        return false;
    writer->out->size = 0;
    frames_write_common(writer->out, writer->cpu);
    frames_write_range(writer, range, offset);
    return true;
}
