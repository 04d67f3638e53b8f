#include "tools/symbolize/symbolizer.h"

#include "containers/keyed.h"
#include "tools/dwarf/symbol_extents.h"
#include "tools/symbolize/function_name.h"
#include "tools/system/workers.h"

enum {
    KNOWN_FLAGS = JITLAMP_SYMBOLIZE_DEMANGLE | JITLAMP_SYMBOLIZE_INNERMOST |
                  JITLAMP_SYMBOLIZE_SHORT_NAMES | SYMBOLIZE_LAID_OUT | SYMBOLIZE_DETAILS,
    NO_UNIT = INT32_MAX,
    /* A batch this large passes through most units, and lets go of each after it. */
    SWEEPING_BATCH = 4096
};

/* `status` is that of opening its program. */
static jitlamp_status finish_opening(jitlamp_symbolizer *symbolizer, jitlamp_status status,
                                     jitlamp_symbolizer **opened, jitlamp_error *error)
{
    program *program = &symbolizer->program;
    status = status ? status : unit_map_build(&symbolizer->units, program, error);
    if (!status) {
        symbolizer->linker_folds = elf_linker_folds(program->dwarf->elf);
        symbolizer->code = calloc(program->dwarf->info_unit_count + 1, sizeof(unit_code *));
        status = symbolizer->code ? JITLAMP_OK : FAIL_NO_MEMORY(error);
    }
    if (status)
        jitlamp_symbolizer_close(symbolizer);
    else
        *opened = symbolizer;
    return status;
}

jitlamp_status jitlamp_symbolizer_open(const char *path, const jitlamp_program_options *options,
                                       jitlamp_symbolizer **opened, jitlamp_error *error)
{
    if (!path || !opened)
        return FAIL(error, JITLAMP_ERROR_INVALID, "the path or the result's pointer is NULL");
    jitlamp_symbolizer *symbolizer = calloc(1, sizeof *symbolizer);
    if (!symbolizer)
        return FAIL_NO_MEMORY(error);
    jitlamp_status status =
        program_open(&symbolizer->program, path, options, false, workers_for(0), error);
    return finish_opening(symbolizer, status, opened, error);
}

jitlamp_status symbolizer_adopt(elf_file *elf, const jitlamp_program_options *options,
                                jitlamp_symbolizer **opened, jitlamp_error *error)
{
    jitlamp_symbolizer *symbolizer = calloc(1, sizeof *symbolizer);
    if (!symbolizer) {
        elf_close(elf);
        return FAIL_NO_MEMORY(error);
    }
    jitlamp_status status =
        program_adopt(&symbolizer->program, elf, options, workers_for(0), error);
    return finish_opening(symbolizer, status, opened, error);
}

static void discard_code(unit_code **code)
{
    if (*code)
        unit_code_release(*code);
    free(*code);
    *code = NULL;
}

void jitlamp_symbolizer_close(jitlamp_symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    for (size_t at = 0; symbolizer->code && at < symbolizer->program.dwarf->info_unit_count; at++)
        discard_code(&symbolizer->code[at]);
    free((void *)symbolizer->code);
    unit_map_release(&symbolizer->units);
    once_release(&symbolizer->symbols_built);
    symbol_table_release(&symbolizer->symbols);
    symbol_table_release(&symbolizer->exported);
    demangler_release(&symbolizer->demangler);
    program_close(&symbolizer->program);
    free(symbolizer);
}

uint64_t symbolizer_layout_address(const jitlamp_symbolizer *symbolizer, uint64_t address)
{
    const elf_file *elf = symbolizer->program.elf;
    if (elf->type != ET_REL)
        return address;
    for (uint32_t at = 1; at < elf->section_count; at++)
        if (elf->sections[at].flags & SHF_EXECINSTR && address < elf->sections[at].size)
            return elf->sections[at].address + address;
    return UINT64_MAX;
}

static jitlamp_status build_symbols(void *context, jitlamp_error *error)
{
    jitlamp_symbolizer *symbolizer = context;
    const elf_file *own = symbolizer->program.elf;
    const elf_file *fullest = program_fullest_symbols(&symbolizer->program);
    return symbol_table_build_with_extents(&symbolizer->symbols, fullest, own) &&
                   (fullest != symbolizer->program.debug_elf ||
                    symbol_table_build_with_extents(&symbolizer->exported, own, own))
               ? JITLAMP_OK
               : FAIL_NO_MEMORY(error);
}

const symbol_table *symbolizer_symbols(jitlamp_symbolizer *symbolizer, jitlamp_error *fault)
{
    return once_run(&symbolizer->symbols_built, build_symbols, symbolizer, fault)
               ? NULL
               : &symbolizer->symbols;
}

static void name_by_symbol(detailed_frame *outermost, const loaded_symbol *symbol)
{
    outermost->source.function = symbol->name;
    outermost->start_address = symbol->address;
    outermost->has_start_address = true;
}

/* Call it with the unit's lock held, once the symbols are built. */
static void add_frames_of(jitlamp_symbolizer *symbolizer, unit_code *code, uint64_t address,
                          uint64_t flags, frames *frames, jitlamp_error *fault)
{
    uint64_t in_dwarf = symbolizer_dwarf_address(symbolizer, address);
    const span *range = unit_code_frames(code, in_dwarf, flags, frames, fault);
    if (!range || !frames->items[0].source.function || flags & JITLAMP_SYMBOLIZE_SHORT_NAMES)
        return;
    described_function function = {
        .name = frames->items[0].source.function,
        .address = address,
        .code = code,
        .is_contested =
            range->is_contested || unit_map_find(&symbolizer->units, in_dwarf, fault)->is_contested,
        .linker_folds = symbolizer->linker_folds,
        .symbols = &symbolizer->symbols,
        .exported = &symbolizer->exported};
    const loaded_symbol *symbol = function_name_choose(&function, fault);
    if (symbol)
        name_by_symbol(&frames->items[0], symbol);
}

static void add_dwarf_frames(jitlamp_symbolizer *symbolizer, uint32_t index, uint64_t address,
                             uint64_t flags, frames *frames, jitlamp_error *fault)
{
    unit_header *header = &symbolizer->program.dwarf->units.items[index];
    pthread_mutex_t *lock = &symbolizer->code_locks[index % CODE_LOCK_COUNT];
    unit_code **code = &symbolizer->code[index];
    pthread_mutex_lock(lock);
    if (!*code) {
        *code = malloc(sizeof **code);
        if (*code ? !unit_code_load(*code, &symbolizer->program, header, fault)
                  : !FAULT_NO_MEMORY(fault))
            unit_warn_of_fault(header, fault);
        if (fault->status)
            discard_code(code);
    }
    if (*code)
        add_frames_of(symbolizer, *code, address, flags, frames, fault);
    pthread_mutex_unlock(lock);
    unit_warn_of_fault(header, fault);
}

typedef struct query {
    uint64_t key; /* the address, and then the unit */
    uint64_t address;
    size_t index;
} query;

static void find_frames(jitlamp_symbolizer *symbolizer, const query *query, uint64_t flags,
                        frames *frames, jitlamp_error *fault)
{
    frames->count = 0;
    uint32_t unit = (uint32_t)query->key;
    const symbol_table *table = symbolizer_symbols(symbolizer, fault);
    if (table && unit != NO_UNIT)
        add_dwarf_frames(symbolizer, unit, query->address, flags, frames, fault);
    const loaded_symbol *symbol = fault->status ? NULL : symbol_table_find(table, query->address);
    if (!symbol)
        return;
    if (!frames->count && !VECTOR_PUSH(frames, (detailed_frame){0})) {
        (void)FAULT_NO_MEMORY(fault);
        return;
    }
    if (!frames->items[0].source.file)
        frames->items[0].source.file = symbol->source;
    if (!frames->items[0].source.function)
        name_by_symbol(&frames->items[0], symbol);
}

/* Sorts by unit, and within a unit by address. */
static query *plan(jitlamp_symbolizer *symbolizer, const uint64_t *addresses, size_t count,
                   uint64_t flags, jitlamp_error *fault)
{
    query *queries = calloc(count + 1, sizeof *queries);
    for (size_t at = 0; queries && at < count; at++) {
        uint64_t address = flags & SYMBOLIZE_LAID_OUT
                               ? addresses[at]
                               : symbolizer_layout_address(symbolizer, addresses[at]);
        queries[at] = (query){address, address, at};
    }
    bool is_whole = queries && keyed_sort(queries, count, sizeof *queries);
    const elf_file *elf = symbolizer->program.elf;
    for (size_t at = 0; is_whole && at < count; at++) {
        /* perf follows each address with one that is in no section. */
        const elf_section *section = elf_section_at(elf, queries[at].address);
        uint64_t in_dwarf = symbolizer_dwarf_address(symbolizer, queries[at].address);
        const span *unit = section && section->flags & SHF_EXECINSTR
                               ? unit_map_find(&symbolizer->units, in_dwarf, fault)
                               : NULL;
        queries[at].key = unit ? unit->value : NO_UNIT;
    }
    if (!is_whole || !keyed_sort(queries, count, sizeof *queries))
        (void)FAULT_NO_MEMORY(fault);
    return queries;
}

jitlamp_status jitlamp_symbolize(jitlamp_symbolizer *symbolizer, const uint64_t *addresses,
                                 size_t count, uint64_t flags, jitlamp_frame_visitor *visit,
                                 void *context, jitlamp_error *error)
{
    if (!symbolizer || !visit || (count && !addresses))
        return FAIL(error, JITLAMP_ERROR_INVALID, "the symbolizer, addresses or visitor is NULL");
    if (status_check_flags(flags, KNOWN_FLAGS, error))
        return JITLAMP_ERROR_INVALID;
    if (program_check(&symbolizer->program, error))
        return JITLAMP_ERROR_BAD_FILE;
    jitlamp_error fault;
    fault.status = JITLAMP_OK;
    frames frames = {0};
    query *queries = plan(symbolizer, addresses, count, flags, &fault);
    for (size_t at = 0; at < count && !fault.status; at++) {
        find_frames(symbolizer, &queries[at], flags, &frames, &fault);
        for (size_t left = frames.count; left && !fault.status; left--) {
            jitlamp_source_frame *frame = &frames.items[left - 1].source;
            if (flags & JITLAMP_SYMBOLIZE_DEMANGLE && frame->function) {
                frame->function = demangle(&symbolizer->demangler, frame->function);
                if (!frame->function && !FAULT_NO_MEMORY(&fault))
                    break;
            }
            frame->size = sizeof *frame;
            visit(context, queries[at].index, frame);
            if (flags & JITLAMP_SYMBOLIZE_INNERMOST)
                break;
        }
        if (count >= SWEEPING_BATCH && queries[at].key != NO_UNIT &&
            queries[at + 1].key != queries[at].key)
            unit_forget(&symbolizer->program.dwarf->units.items[queries[at].key]);
    }
    free(queries);
    free(frames.items);
    (void)program_check(&symbolizer->program, &fault);
    if (fault.status && error)
        *error = fault;
    return fault.status;
}
