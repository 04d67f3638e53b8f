#include "tools/crash/locations.h"

typedef struct collector {
    VECTOR(jitlamp_source_frame) frames;
    gaps *gaps;
} collector;

static void collect(void *context, size_t index, const jitlamp_source_frame *frame)
{
    (void)index;
    collector *collector = context;
    gaps_got(collector->gaps, VECTOR_PUSH(&collector->frames, *frame));
}

static void find_sources(location *location, jitlamp_symbolizer *symbolizer, gaps *gaps)
{
    collector collector = {.gaps = gaps};
    jitlamp_error error;
    if (jitlamp_symbolize(symbolizer, &location->place.own, 1,
                          JITLAMP_SYMBOLIZE_DEMANGLE | SYMBOLIZE_PLACED, collect, &collector,
                          &error))
        gaps_add_error(gaps, &error);
    size_t count = collector.frames.count;
    const jitlamp_source_frame *kept =
        count ? arena_copy(&gaps->memory, collector.frames.items, count * sizeof *kept) : NULL;
    if (count && gaps_got(gaps, kept)) {
        location->sources = kept;
        location->source_count = count;
    }
    free(collector.frames.items);
}

static unwind_method find_rules(locations *locations, location *location, uint64_t address,
                                frame_rules *rules)
{
    const module_source *source = &locations->process->source;
    module *module = location->place.module;
    const elf_file *debug = module->symbolizer->program.debug_elf;
    for (unsigned kind = 0; kind < UNWIND_TABLE_KINDS; kind++) {
        const elf_file *file = kind == UNWIND_DEBUG_FRAME && debug ? debug : module->elf;
        unwind_table_open(&module->tables[kind], kind, file, source->gaps);
        if (unwind_table_find(&module->tables[kind], source->core->cpu, location->place.own, rules))
            return UNWIND_TABLE;
    }
    location->why_no_rules =
        deriver_find(&locations->deriver, locations->process, address, location->place, rules);
    return location->why_no_rules ? UNWIND_NONE : UNWIND_DERIVED;
}

/* Any library may hold the list that describes some code. */
static void blame_unread_files(process *process)
{
    for (size_t at = 0; at < process->files.count; at++)
        if (process->files.items[at].failure)
            module_read(&process->files.items[at], &process->source);
}

static void describe(locations *locations, location *location, uint64_t address)
{
    static const jitlamp_source_frame unknown;
    process *process = locations->process;
    gaps *gaps = process->source.gaps;
    *location = (struct location){.place = process_find(process, address),
                                  .sources = &unknown,
                                  .source_count = 1,
                                  .is_code = process_is_code(process, address),
                                  .why_no_rules = "no file or JIT describes it"};
    module *module = location->place.module;
    if (!module && location->is_code && !locations->has_undescribed_code) {
        locations->has_undescribed_code = true;
        blame_unread_files(process);
    }
    if (!module)
        return;
    if (!module_read(module, &process->source)) {
        location->why_no_rules = "its file cannot be read";
        return;
    }
    find_sources(location, module->symbolizer, gaps);
    frame_rules rules = {0};
    location->method = find_rules(locations, location, address, &rules);
    if (location->method)
        location->rules = arena_copy(&gaps->memory, &rules, sizeof rules);
    if (location->method && !gaps_got(gaps, location->rules))
        location->method = UNWIND_NONE;
}

const location *locations_find(locations *locations, uint64_t address)
{
    gaps *gaps = locations->process->source.gaps;
    location *found = (location *)map_get(&locations->by_address, address);
    if (found)
        return found;
    found = arena_allocate(&gaps->memory, sizeof *found);
    if (!gaps_got(gaps, found && map_put(&locations->by_address, address, (uintptr_t)found)))
        return NULL;
    describe(locations, found, address);
    return gaps->is_out_of_memory ? NULL : found;
}

void locations_release(locations *locations)
{
    map_release(&locations->by_address);
    deriver_release(&locations->deriver);
}
