#include "tools/symbolize/symbolizer.h"

#include "containers/keyed.h"
#include "tools/dwarf/symbol_extents.h"
#include "tools/system/workers.h"

enum {
    KNOWN_FLAGS = JITLAMP_SYMBOLIZE_DEMANGLE | JITLAMP_SYMBOLIZE_INNERMOST |
                  JITLAMP_SYMBOLIZE_SHORT_NAMES | SYMBOLIZE_LAID_OUT | SYMBOLIZE_DETAILS,
    NO_UNIT = INT32_MAX,
    /* A batch this large passes through most units, and lets go of each after it. */
    SWEEPING_BATCH = 4096,
    MOST_ALIASES = 4096
};

/* `status` is that of opening its program. */
static jitlamp_status finish_opening(jitlamp_symbolizer *symbolizer, jitlamp_status status,
                                     jitlamp_symbolizer **opened, jitlamp_error *error)
{
    program *program = &symbolizer->program;
    status = status ? status : unit_map_build(&symbolizer->units, program, error);
    if (!status) {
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
                   (fullest == own ||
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

/* The names of one constructor's or destructor's variants differ in one digit. */
static bool are_variants(const char *one, const char *other)
{
    size_t at = 0;
    while (one[at] && one[at] == other[at])
        at++;
    return !strncmp(one, "_Z", 2) && at > 2 && one[at] && other[at] &&
           (one[at - 1] == 'C' || one[at - 1] == 'D') && !strcmp(one + at + 1, other + at + 1);
}

/* The symbol table names the outermost frame, since it tells a clone or a cold part from the
 * function, and has the public name of a library's local function. But among other aliases, which
 * may be functions that were folded, only the DWARF's name fits the lines. */
static void name_outermost(const symbol_table *table, const loaded_symbol *symbol, bool is_folded,
                           detailed_frame *outermost)
{
    jitlamp_source_frame *frame = &outermost->source;
    if (frame->function && !symbol->size)
        return;
    const loaded_symbol *first = symbol;
    while (first > table->symbols.items && first[-1].address == symbol->address &&
           symbol - first < MOST_ALIASES)
        first--;
    if (frame->function && first < symbol && !are_variants(frame->function, symbol->name))
        for (; first < symbol; first++)
            if (!strcmp(first->name, frame->function) &&
                (is_folded || !first->is_local || symbol->is_local))
                return;
    frame->function = symbol->name;
    outermost->start_address = symbol->address;
    outermost->has_start_address = true;
}

/* Returns whether other functions share the address. */
static bool add_dwarf_frames(jitlamp_symbolizer *symbolizer, uint32_t index, uint64_t address,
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
    const span *function = *code ? unit_code_frames(*code, address, flags, frames, fault) : NULL;
    pthread_mutex_unlock(lock);
    unit_warn_of_fault(header, fault);
    return function && function->is_contested;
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
    bool is_folded =
        unit != NO_UNIT && add_dwarf_frames(symbolizer, unit, query->address, flags, frames, fault);
    const symbol_table *table = fault->status ? NULL : symbolizer_symbols(symbolizer, fault);
    const loaded_symbol *symbol = table ? symbol_table_find(table, query->address) : NULL;
    if (!symbol)
        return;
    if (!frames->count && !VECTOR_PUSH(frames, (detailed_frame){0})) {
        (void)FAULT_NO_MEMORY(fault);
        return;
    }
    if (!frames->items[0].source.file)
        frames->items[0].source.file = symbol->source;
    if (unit != NO_UNIT)
        is_folded |= unit_map_find(&symbolizer->units, query->address, fault)->is_contested;
    /* Beside a debug file, other tools let only a library's exported names replace the DWARF's. */
    if (frames->items[0].source.function && symbolizer->exported.symbols.count) {
        table = &symbolizer->exported;
        symbol = symbol_table_find(table, query->address);
    }
    if (symbol && (!(flags & JITLAMP_SYMBOLIZE_SHORT_NAMES) || !frames->items[0].source.function))
        name_outermost(table, symbol, is_folded, &frames->items[0]);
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
        const span *unit = section && section->flags & SHF_EXECINSTR
                               ? unit_map_find(&symbolizer->units, queries[at].address, fault)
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
