#include "tools/symbolize/symbolizer.h"

#include "containers/keyed.h"
#include "tools/symbolize/tabulate.h"
#include "tools/system/workers.h"

enum {
    KNOWN_FLAGS = JITLAMP_SYMBOLIZE_DEMANGLE | JITLAMP_SYMBOLIZE_INNERMOST |
                  JITLAMP_SYMBOLIZE_SHORT_NAMES | SYMBOLIZE_LAID_OUT | SYMBOLIZE_DETAILS,
    /* A batch this large passes through most units, and lets go of each every time. */
    SWEEPING_BATCH = 4096
};

/* `status` is that of opening its program. */
static jitlamp_status finish_opening(jitlamp_symbolizer *symbolizer, jitlamp_status status,
                                     jitlamp_symbolizer **opened, jitlamp_error *error)
{
    symbolizer->resolver.program = &symbolizer->program;
    symbolizer->resolver.workers = workers_for(0);
    status = status ? status : cached_table_open(&symbolizer->table, &symbolizer->program, error);
    if (!status && symbolizer->table.state != CACHED_USABLE)
        status = resolver_read_dwarf(&symbolizer->resolver, error);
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
    jitlamp_status status = program_find(&symbolizer->program, path, options, false, error);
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
    jitlamp_status status = program_adopt(&symbolizer->program, elf, options, error);
    return finish_opening(symbolizer, status, opened, error);
}

void jitlamp_symbolizer_close(jitlamp_symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    program *program = &symbolizer->program;
    resolver_release(&symbolizer->resolver);
    demangler_release(&symbolizer->demangler);
    program_release_dwarf(program);
    /* Only now, so that no answer waits for it. */
    if (symbolizer->has_missed_table)
        tabulate_again(symbolizer->table.path, program->elf->path, program->search.options);
    cached_table_close(&symbolizer->table);
    program_close(program);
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

const symbol_table *symbolizer_symbols(jitlamp_symbolizer *symbolizer, jitlamp_error *fault)
{
    return resolver_symbols(&symbolizer->resolver, fault);
}

typedef struct query {
    uint64_t key; /* the address, and then the unit */
    uint64_t address;
    size_t index;
} query;

/* One call of jitlamp_symbolize. */
typedef struct batch {
    jitlamp_symbolizer *symbolizer;
    query *queries; /* those without an answer yet */
    size_t count;
    uint64_t flags;
    jitlamp_frame_visitor *visit;
    void *context;
    frames frames;
    jitlamp_error fault;
} batch;

static void choose_name(detailed_frame *frame, uint64_t flags)
{
    if (flags & JITLAMP_SYMBOLIZE_SHORT_NAMES && frame->short_name) {
        frame->source.function = frame->short_name;
    } else if (frame->symbol_name) {
        frame->source.function = frame->symbol_name;
        frame->start_address = frame->symbol_address;
        frame->has_start_address = true;
    }
}

static void visit_frames(batch *batch, size_t index)
{
    for (size_t left = batch->frames.count; left && !batch->fault.status; left--) {
        jitlamp_source_frame *frame = &batch->frames.items[left - 1].source;
        choose_name(&batch->frames.items[left - 1], batch->flags);
        if (batch->flags & JITLAMP_SYMBOLIZE_DEMANGLE && frame->function) {
            frame->function = demangle(&batch->symbolizer->demangler, frame->function);
            if (!frame->function && !FAULT_NO_MEMORY(&batch->fault))
                break;
        }
        frame->size = sizeof *frame;
        batch->visit(batch->context, index, frame);
        if (batch->flags & JITLAMP_SYMBOLIZE_INNERMOST)
            break;
    }
}

static bool sort_queries(batch *batch)
{
    return batch->fault.status == JITLAMP_OK &&
           (keyed_sort(batch->queries, batch->count, sizeof(query)) ||
            FAULT_NO_MEMORY(&batch->fault));
}

/* Leaves the queries that the table cannot answer. */
static void answer_from_table(batch *batch)
{
    jitlamp_symbolizer *symbolizer = batch->symbolizer;
    stored_nodes scratch = {0};
    size_t left = 0;
    (void)input_check(&symbolizer->table.table.input, &batch->fault);
    for (size_t at = 0; at < batch->count && !batch->fault.status; at++) {
        query query = batch->queries[at];
        table_result result =
            cached_table_find(&symbolizer->table, query.address, &scratch, &batch->frames);
        if (result == TABLE_OK)
            visit_frames(batch, query.index);
        else
            batch->queries[left++] = query;
        if (result == TABLE_BAD)
            symbolizer->has_missed_table = true;
    }
    (void)input_check(&symbolizer->table.table.input, &batch->fault);
    batch->count = left;
    free(scratch.items);
}

/* Answers the queries that share the unit of the one at `first`, and returns the next. */
static size_t answer_in_unit(batch *batch, size_t first)
{
    resolver *resolver = &batch->symbolizer->resolver;
    jitlamp_error *fault = &batch->fault;
    const query *queries = batch->queries;
    uint64_t unit = queries[first].key;
    unit_header *header = unit == NO_UNIT ? NULL : &resolver->program->dwarf->units.items[unit];
    if (header)
        (void)program_check_dwo(header, fault);
    code_run run = {0};
    size_t at = first;
    for (; at < batch->count && queries[at].key == unit && !fault->status; at++) {
        if (queries[at].address >= run.until)
            resolver_locate(resolver, queries[at].address, &run, fault);
        resolver_find(resolver, &run, queries[at].address, batch->flags & SYMBOLIZE_DETAILS,
                      &batch->frames, fault);
        visit_frames(batch, queries[at].index);
    }
    if (!header || program_check_dwo(header, fault))
        return at;
    if (batch->count >= SWEEPING_BATCH)
        unit_forget(header);
    else
        unit_forget_once(header);
    return at;
}

/* Goes by unit, and within a unit by address. */
static void answer_from_dwarf(batch *batch)
{
    resolver *resolver = &batch->symbolizer->resolver;
    jitlamp_error *fault = &batch->fault;
    query *queries = batch->queries;
    if (!batch->count || fault->status || resolver_read_dwarf(resolver, fault) ||
        program_check_shared(resolver->program, fault))
        return;
    code_run run = {0};
    for (size_t at = 0; at < batch->count && !fault->status; at++) {
        if (queries[at].address >= run.until)
            resolver_locate(resolver, queries[at].address, &run, fault);
        queries[at].key = run.unit;
    }
    sort_queries(batch);
    for (size_t first = 0; first < batch->count && !fault->status;)
        first = answer_in_unit(batch, first);
    (void)program_check_shared(resolver->program, fault);
}

jitlamp_status jitlamp_symbolize(jitlamp_symbolizer *symbolizer, const uint64_t *addresses,
                                 size_t count, uint64_t flags, jitlamp_frame_visitor *visit,
                                 void *context, jitlamp_error *error)
{
    if (!symbolizer || !visit || (count && !addresses))
        return FAIL(error, JITLAMP_ERROR_INVALID, "the symbolizer, addresses or visitor is NULL");
    if (status_check_flags(flags, KNOWN_FLAGS, error))
        return JITLAMP_ERROR_INVALID;
    batch batch = {symbolizer, calloc(count + 1, sizeof(query)), count, flags, visit, context, {0},
                   {0}};
    if (!batch.queries)
        return FAIL_NO_MEMORY(error);
    for (size_t at = 0; at < count; at++) {
        uint64_t address = flags & SYMBOLIZE_LAID_OUT
                               ? addresses[at]
                               : symbolizer_layout_address(symbolizer, addresses[at]);
        batch.queries[at] = (query){address, address, at};
    }
    if (sort_queries(&batch) && symbolizer->table.state != CACHED_ABSENT)
        answer_from_table(&batch);
    answer_from_dwarf(&batch);
    free(batch.queries);
    free(batch.frames.items);
    if (batch.fault.status && error)
        *error = batch.fault;
    return batch.fault.status;
}
