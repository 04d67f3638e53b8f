#include "tools/audit/cfi_listing.h"

enum {
    CFA = STATED_REGISTERS,
    RETURN_ADDRESS = JITLAMP_X86_64_RETURN_ADDRESS
};

static jitlamp_status list_fdes(cfi_listing *listing, jitlamp_error *error)
{
    const cfi_section *section = &listing->table.section;
    for (uint64_t offset = 0; offset < cursor_left(&section->bytes);
         offset = cfi_record_end(section, offset)) {
        cfi_fde fde;
        cfi_record_kind kind = cfi_record_read(section, offset, &fde);
        if (kind == CFI_RECORD_DAMAGED)
            return FAIL_AT(error, &listing->table.contents, offset,
                           "the unwind record is damaged, or is cut short");
        if (kind == CFI_RECORD_UNSUPPORTED)
            return FAIL_AT(error, &listing->table.contents, offset,
                           "the unwind record has an unknown augmentation");
        if (kind == CFI_RECORD_FDE && fde.size && !fde.cie.is_signal &&
            fde.cie.return_column == RETURN_ADDRESS && !VECTOR_PUSH(&listing->fdes, fde))
            return FAIL_NO_MEMORY(error);
    }
    return JITLAMP_OK;
}

jitlamp_status cfi_list_eh_frame(cfi_listing *listing, const code_file *file, jitlamp_error *error)
{
    if (!elf_find(file->elf, ".eh_frame"))
        return JITLAMP_OK;
    jitlamp_status status = cfi_table_open_eh_frame(&listing->table, file->elf, error);
    return status ? status : list_fdes(listing, error);
}

jitlamp_status cfi_list_debug_frame(cfi_listing *listing, const code_file *file,
                                    jitlamp_error *error)
{
    const elf_file *own = file->elf;
    jitlamp_status status = cfi_table_open_debug_frame(
        &listing->table, elf_find(own, ".debug_frame") ? own : file->program.dwarf->elf, error);
    return status ? status : list_fdes(listing, error);
}

void cfi_listing_release(cfi_listing *listing)
{
    cfi_table_close(&listing->table);
    free(listing->fdes.items);
}

static bool has_short_offset(const register_rule *rule)
{
    return (int64_t)rule->offset == (int32_t)rule->offset;
}

static jitlamp_frame_rule restate(const register_rule *rule, uint32_t reg)
{
    if (rule->kind == RULE_SAME || (rule->kind == RULE_UNSPECIFIED && reg != RETURN_ADDRESS))
        return (jitlamp_frame_rule){0, JITLAMP_RULE_RESTORED, reg, 0};
    if (rule->kind == RULE_FROM_CFA && rule->is_in_memory && has_short_offset(rule))
        return (jitlamp_frame_rule){0, JITLAMP_RULE_SAVED, reg, (int32_t)rule->offset};
    if (rule->kind == RULE_FROM_REGISTER)
        return (jitlamp_frame_rule){0, JITLAMP_RULE_IN_REGISTER, reg, rule->reg};
    return (jitlamp_frame_rule){0, JITLAMP_RULE_UNKNOWN, reg, 0};
}

static bool append_changes(stated_rules *out, const cfi_rules *row, uint32_t offset)
{
    jitlamp_frame_rule now[CFA + 1];
    for (uint32_t reg = 0; reg < STATED_REGISTERS; reg++)
        now[reg] = restate(&row->registers[reg], reg);
    const register_rule *cfa = &row->cfa;
    if (cfa->kind == RULE_FROM_REGISTER && cfa->reg < RETURN_ADDRESS && has_short_offset(cfa)) {
        now[CFA] = (jitlamp_frame_rule){0, JITLAMP_RULE_CFA, cfa->reg, (int32_t)cfa->offset};
    } else {
        now[CFA] = out->held[CFA];
        now[RETURN_ADDRESS].kind = JITLAMP_RULE_UNKNOWN;
    }
    for (size_t at = 0; at <= CFA; at++) {
        if (!memcmp(&now[at], &out->held[at], sizeof *now))
            continue;
        out->held[at] = now[at];
        now[at].offset = offset;
        if (!VECTOR_PUSH(&out->rules, now[at]))
            return false;
    }
    return true;
}

bool cfi_append_rules(const cfi_listing *listing, const cfi_fde *fde, uint32_t offset,
                      stated_rules *rules, jitlamp_error *fault)
{
    const cfi_table *table = &listing->table;
    cfi_interpreter interpreter;
    cfi_interpreter_start(&interpreter, &table->section, fde);
    for (const cfi_row *row; (row = cfi_interpreter_next(&interpreter));)
        if (!append_changes(rules, &row->rules, offset + (uint32_t)(row->start - fde->address)))
            return FAULT_NO_MEMORY(fault);
    return !interpreter.is_damaged ||
           FAULT_AT(fault, &table->contents,
                    (uint64_t)(fde->instructions.at - table->section.bytes.at),
                    "the unwind record has a damaged or unknown instruction");
}
