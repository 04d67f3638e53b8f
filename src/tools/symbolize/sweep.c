#include "tools/symbolize/sweep.h"

#include "containers/keyed.h"
#include "tools/symbolize/resolver.h"
#include "tools/symbolize/table/chunks.h"

/* A run of code, under the unit that it is swept with. One that has no unit, such as padding, goes
 * with the unit before it, so that it need not end a chunk. */
typedef struct planned_run {
    uint64_t owner;
    uint64_t start;
    code_run run;
} planned_run;

typedef struct sweep {
    resolver resolver;
    VECTOR(planned_run) runs;
    table_file file;
    chunk_writer chunks;
    frames frames;
    jitlamp_error fault;
} sweep;

static void plan(sweep *sweep)
{
    planned_run next = {.owner = NO_UNIT};
    for (; next.start < UINT64_MAX && !sweep->fault.status; next.start = next.run.until) {
        resolver_locate(&sweep->resolver, next.start, &next.run, &sweep->fault);
        next.owner = next.run.unit == NO_UNIT ? next.owner : next.run.unit;
        if (!VECTOR_PUSH(&sweep->runs, next))
            (void)FAULT_NO_MEMORY(&sweep->fault);
    }
    if (!keyed_sort(sweep->runs.items, sweep->runs.count, sizeof next))
        (void)FAULT_NO_MEMORY(&sweep->fault);
}

/* Stores the paths that were tried since the search was last restarted. */
static uint32_t store_sources(sweep *sweep)
{
    const search *search = &sweep->resolver.program->search;
    return table_file_sources(&sweep->file, search->tried.items, search->tried.count);
}

/* What costs a warning as the DWARF is opened would cost none with a table. Returns the number of
 * the sources that all addresses rest on. */
static uint32_t open_dwarf(sweep *sweep)
{
    program *program = sweep->resolver.program;
    search_restart(&program->search);
    if (resolver_read_dwarf(&sweep->resolver, &sweep->fault))
        return 0;
    for (size_t at = 0; at < program->dwarf->info_unit_count && !sweep->fault.status; at++)
        if (header_may_be_skeleton(&program->dwarf->units.items[at]))
            program_package(program, &sweep->fault);
    program->search.tried.count = 0; /* The fingerprint stands for the packages. */
    plan(sweep);
    if (!sweep->fault.status && program->search.warnings.count)
        status_describe(&sweep->fault, JITLAMP_ERROR_BAD_FILE,
                        "%s gets no address table, because its debug info opens with warnings",
                        program->elf->path);
    return store_sources(sweep);
}

/* Returns the run after the unit's last. A unit that costs a warning is left to the DWARF, so that
 * a lookup gets the warning too. */
static planned_run *sweep_unit(sweep *sweep, planned_run *first, const planned_run *end)
{
    search *search = &sweep->resolver.program->search;
    search_restart(search);
    planned_run *next = first;
    for (; next < end && next->owner == first->owner; next++)
        for (uint64_t address = next->start; address < next->run.until && !sweep->fault.status;) {
            uint64_t until = search->warnings.count
                                 ? next->run.until
                                 : resolver_find(&sweep->resolver, &next->run, address, true,
                                                 &sweep->frames, &sweep->fault);
            chunks_add(&sweep->chunks, address, until, &sweep->frames);
            address = until;
        }
    chunks_commit(&sweep->chunks,
                  (chunk_origin){store_sources(sweep), search->warnings.count != 0});
    if (first->owner != NO_UNIT)
        resolver_forget(&sweep->resolver, (uint32_t)first->owner);
    return next;
}

static jitlamp_status sweep_all(sweep *sweep, jitlamp_error *error)
{
    uint32_t sources = open_dwarf(sweep);
    planned_run *next = sweep->runs.items;
    while (!sweep->fault.status && !sweep->file.fault.status &&
           next < sweep->runs.items + sweep->runs.count)
        next = sweep_unit(sweep, next, sweep->runs.items + sweep->runs.count);
    if (!program_check(sweep->resolver.program, &sweep->fault) && !sweep->fault.status)
        return table_file_finish(&sweep->file, sources, error);
    *error = sweep->fault;
    return error->status;
}

jitlamp_status sweep_program(program *program, unsigned workers, const output *output,
                             uint64_t fingerprint, table_header *header, jitlamp_error *error)
{
    sweep *sweep = calloc(1, sizeof *sweep);
    if (!sweep)
        return FAIL_NO_MEMORY(error);
    sweep->resolver.program = program;
    sweep->resolver.workers = workers;
    sweep->chunks.file = &sweep->file;
    table_file_begin(&sweep->file, output, fingerprint);
    jitlamp_status status = sweep_all(sweep, error);
    *header = sweep->file.header;
    resolver_release(&sweep->resolver);
    free(sweep->runs.items);
    table_file_release(&sweep->file);
    chunks_release(&sweep->chunks);
    free(sweep->frames.items);
    free(sweep);
    return status;
}
