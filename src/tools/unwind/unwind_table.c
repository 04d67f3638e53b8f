#include "tools/unwind/unwind_table.h"

void unwind_table_open(unwind_table *table, unwind_table_kind kind, const elf_file *file,
                       process *process)
{
    if (table->was_opened)
        return;
    table->was_opened = true;
    jitlamp_error error;
    if (kind == UNWIND_EH_FRAME ? cfi_table_open_eh_frame(&table->cfi, file, &error)
                                : cfi_table_open_debug_frame(&table->cfi, file, &error))
        process_warn_of(process, &error);
}

void unwind_table_close(unwind_table *table)
{
    cfi_table_close(&table->cfi);
}

static rule_kind by_convention(const cpu *cpu, unsigned number)
{
    if (number == cpu->stack_pointer)
        return RULE_FROM_CFA;
    return cpu->preserved >> number & 1 ? RULE_SAME : RULE_LOST;
}

/* A table may keep the return address in another column than the CPU's usual one. */
static register_rule return_address_of(const cfi_row *row, const cpu *cpu)
{
    bool is_unchanged = row->return_address.kind == RULE_SAME ||
                        (row->return_address.kind == RULE_UNSPECIFIED && !cpu->pushed_by_call);
    return is_unchanged ? (register_rule){RULE_FROM_REGISTER, .reg = row->return_column}
                        : row->return_address;
}

static table_writer writer_of(const cfi_table *table, const cfi_fde *fde, const cfi_row *row,
                              const cpu *cpu)
{
    /* V8's CFA is the frame pointer, so it lies under the return address, and is not the caller's
     * stack pointer. */
    const register_rule *saved = &row->return_address;
    if (cpu->pushed_by_call && !row->rules.is_signal && saved->kind == RULE_FROM_CFA &&
        saved->is_in_memory && (int64_t)saved->offset >= 0 &&
        row->rules.registers[cpu->stack_pointer].kind == RULE_UNSPECIFIED)
        return WRITER_V8;
    /* A Go program's C code may have records in the same table, with a factor of -8. */
    const elf_file *file = table->contents.file;
    bool may_be_go = table->section.is_debug_frame && file && fde->cie.data_factor == -4;
    return may_be_go && elf_find(file, ".note.go.buildid") ? WRITER_GO : WRITER_OTHER;
}

bool unwind_table_find(unwind_table *table, process *process, uint64_t address, frame_rules *rules,
                       jitlamp_range *function)
{
    const cpu *cpu = process->cpu;
    cfi_fde fde;
    cfi_row row;
    cfi_result result = cfi_table_find_row(&table->cfi, address, &fde, &row);
    if (!process_allocated(process, result != CFI_NO_MEMORY) || result != CFI_FOUND ||
        row.rules.cfa.kind == RULE_UNSPECIFIED)
        return false;
    *function = (jitlamp_range){fde.address, fde.size};
    *rules = (frame_rules){.cfa = row.rules.cfa,
                           .writer = writer_of(&table->cfi, &fde, &row, cpu),
                           .is_signal = row.rules.is_signal};
    memcpy(rules->registers, row.rules.registers, sizeof rules->registers);
    for (unsigned number = 0; number < cpu->register_count; number++)
        if (rules->registers[number].kind == RULE_UNSPECIFIED)
            rules->registers[number].kind = by_convention(cpu, number);
    rules->registers[cpu->return_address] = return_address_of(&row, cpu);
    if (rules->writer == WRITER_V8)
        rules->registers[cpu->stack_pointer].offset =
            row.return_address.offset + cpu->pushed_by_call;
    return true;
}
