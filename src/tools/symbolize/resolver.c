#include "tools/symbolize/resolver.h"

#include "tools/dwarf/symbol_extents.h"
#include "tools/symbolize/function_name.h"

static jitlamp_status read_dwarf(void *context, jitlamp_error *error)
{
    resolver *resolver = context;
    program *program = resolver->program;
    jitlamp_status status = program_check(program, error);
    status = status ? status : program_read_dwarf(program, resolver->workers, error);
    status = status ? status : unit_map_build(&resolver->units, program, error);
    if (status)
        return status;
    resolver->linker_folds = elf_linker_folds(program->dwarf->elf);
    resolver->code = calloc(program->dwarf->info_unit_count + 1, sizeof(unit_code *));
    return resolver->code ? JITLAMP_OK : FAIL_NO_MEMORY(error);
}

jitlamp_status resolver_read_dwarf(resolver *resolver, jitlamp_error *error)
{
    return once_run(&resolver->dwarf_read, read_dwarf, resolver, error);
}

static void discard_code(unit_code **code)
{
    if (*code)
        unit_code_release(*code);
    free(*code);
    *code = NULL;
}

void resolver_forget(resolver *resolver, uint32_t unit)
{
    discard_code(&resolver->code[unit]);
    unit_forget(&resolver->program->dwarf->units.items[unit]);
}

void resolver_release(resolver *resolver)
{
    for (size_t at = 0; resolver->code && at < resolver->program->dwarf->info_unit_count; at++)
        discard_code(&resolver->code[at]);
    free((void *)resolver->code);
    unit_map_release(&resolver->units);
    once_release(&resolver->dwarf_read);
    once_release(&resolver->symbols_built);
    symbol_table_release(&resolver->symbols);
    symbol_table_release(&resolver->exported);
}

static jitlamp_status build_symbols(void *context, jitlamp_error *error)
{
    resolver *resolver = context;
    const elf_file *own = resolver->program->elf;
    const elf_file *fullest = program_fullest_symbols(resolver->program);
    return symbol_table_build_with_extents(&resolver->symbols, fullest, own) &&
                   (fullest != resolver->program->debug_elf ||
                    symbol_table_build_with_extents(&resolver->exported, own, own))
               ? JITLAMP_OK
               : FAIL_NO_MEMORY(error);
}

const symbol_table *resolver_symbols(resolver *resolver, jitlamp_error *fault)
{
    return once_run(&resolver->symbols_built, build_symbols, resolver, fault) ? NULL
                                                                              : &resolver->symbols;
}

/* Lowers `until`, an address of the program, to where a result from the DWARF ends. */
static void take_dwarf_end(const resolver *resolver, uint64_t address, uint64_t end,
                           uint64_t *until)
{
    uint64_t size = end - resolver_dwarf_address(resolver, address);
    size += !size; /* The DWARF's addresses wrap around here. */
    *until = size < *until - address ? address + size : *until;
}

static const loaded_symbol *seek_symbol(const symbol_table *table, uint64_t address,
                                        uint64_t *until)
{
    const span *found = spans_seek(&table->extents, address, until);
    return found ? &table->symbols.items[found->value] : NULL;
}

void resolver_locate(resolver *resolver, uint64_t address, code_run *run, jitlamp_error *fault)
{
    *run = (code_run){.unit = NO_UNIT, .until = UINT64_MAX};
    const elf_file *elf = resolver->program->elf;
    const span *section = spans_seek(&elf->loaded, address, &run->until);
    /* perf follows each address with one that is in no section. */
    if (section && elf->sections[section->value].flags & SHF_EXECINSTR) {
        uint64_t end = UINT64_MAX, in_dwarf = resolver_dwarf_address(resolver, address);
        const span *unit = unit_map_find(&resolver->units, in_dwarf, &end, fault);
        take_dwarf_end(resolver, address, end, &run->until);
        run->unit = unit ? unit->value : NO_UNIT;
        run->is_contested = unit && unit->is_contested;
    }
    if (fault->status || !resolver_symbols(resolver, fault))
        return;
    run->symbol = seek_symbol(&resolver->symbols, address, &run->until);
    run->exported = seek_symbol(&resolver->exported, address, &run->until);
}

static void name_by_symbol(detailed_frame *outermost, const loaded_symbol *symbol)
{
    outermost->symbol_name = symbol->name;
    outermost->symbol_address = symbol->address;
}

static void name_function(resolver *resolver, code_run *run, const span *range,
                          detailed_frame *outermost, jitlamp_error *fault)
{
    if (range != run->function) {
        described_function function = {.name = outermost->source.function,
                                       .code = resolver->code[run->unit],
                                       .is_contested = range->is_contested || run->is_contested,
                                       .linker_folds = resolver->linker_folds,
                                       .symbols = &resolver->symbols,
                                       .exported = &resolver->exported,
                                       .symbol = run->symbol,
                                       .exported_symbol = run->exported};
        run->name = function_name_choose(&function, fault);
        run->function = range;
    }
    if (run->name)
        name_by_symbol(outermost, run->name);
}

/* Call it with the unit's lock held. NULL if the unit cannot be read. */
static unit_code *code_of(resolver *resolver, uint32_t unit, jitlamp_error *fault)
{
    unit_header *header = &resolver->program->dwarf->units.items[unit];
    unit_code **code = &resolver->code[unit];
    if (*code)
        return *code;
    *code = malloc(sizeof **code);
    if (*code ? !unit_code_load(*code, resolver->program, header, fault) : !FAULT_NO_MEMORY(fault))
        unit_warn_of_fault(header, fault);
    if (fault->status)
        discard_code(code);
    return *code;
}

/* clang's -gline-tables-only gives most functions no entry, and a .dwo file may be missing. If such
 * functions were folded, nothing says which of their symbols the lines belong to. */
static bool may_be_anothers_line(const resolver *resolver, const code_run *run,
                                 const unit_code *code)
{
    return resolver->linker_folds && run->symbol && code->unit.language != DW_LANG_Mips_Assembler &&
           function_name_has_rivals(&resolver->symbols, run->symbol);
}

/* Returns where they end, as the DWARF has it. */
static uint64_t find_dwarf_frames(resolver *resolver, code_run *run, uint64_t address,
                                  bool wants_details, frames *frames, jitlamp_error *fault)
{
    uint64_t end = UINT64_MAX, in_dwarf = resolver_dwarf_address(resolver, address);
    pthread_mutex_t *lock = &resolver->code_locks[run->unit % CODE_LOCK_COUNT];
    pthread_mutex_lock(lock);
    unit_code *code = code_of(resolver, run->unit, fault);
    const span *range =
        code ? unit_code_frames(code, in_dwarf, wants_details, frames, &end, fault) : NULL;
    if (range && frames->items[0].source.function)
        name_function(resolver, run, range, frames->items, fault);
    else if (code && !range && may_be_anothers_line(resolver, run, code))
        frames->count = 0;
    pthread_mutex_unlock(lock);
    unit_warn_of_fault(&resolver->program->dwarf->units.items[run->unit], fault);
    return end;
}

uint64_t resolver_find(resolver *resolver, code_run *run, uint64_t address, bool wants_details,
                       frames *frames, jitlamp_error *fault)
{
    frames->count = 0;
    uint64_t until = run->until;
    if (run->unit != NO_UNIT && !fault->status) {
        uint64_t end = find_dwarf_frames(resolver, run, address, wants_details, frames, fault);
        take_dwarf_end(resolver, address, end, &until);
    }
    if (!run->symbol || fault->status ||
        !(frames->count || VECTOR_PUSH(frames, (detailed_frame){0}) || FAULT_NO_MEMORY(fault)))
        return until;
    detailed_frame *outermost = frames->items;
    if (!outermost->source.file)
        outermost->source.file = run->symbol->source;
    if (!outermost->source.function)
        name_by_symbol(outermost, run->symbol);
    return until;
}
