#include "tools/stacks/names.h"

static const jitlamp_source_frame unknown_source;
static const code_name unknown_name = {.sources = &unknown_source, .source_count = 1};

typedef struct collector {
    VECTOR(jitlamp_source_frame) frames;
    VECTOR(uint32_t) start_lines;
    process *process;
} collector;

static void collect(void *context, size_t index, const jitlamp_source_frame *frame)
{
    (void)index;
    collector *collector = context;
    const detailed_frame *details = (const detailed_frame *)frame;
    bool has_short_name = details->short_name && !strcmp(frame->function, details->short_name);
    process_allocated(collector->process, VECTOR_PUSH(&collector->start_lines,
                                                      has_short_name ? details->start_line : 0) &&
                                              VECTOR_PUSH(&collector->frames, *frame));
}

void names_symbolize(module_loader *loader, module_address code, code_name *name)
{
    process *process = loader->process;
    if (!module_read(code.module, loader))
        return;
    collector collector = {.process = process};
    jitlamp_error error;
    if (jitlamp_symbolize(code.module->symbolizer, &code.address, 1,
                          JITLAMP_SYMBOLIZE_DEMANGLE | SYMBOLIZE_LAID_OUT | SYMBOLIZE_DETAILS,
                          collect, &collector, &error))
        process_warn_of(process, &error);
    size_t count = collector.frames.count;
    const jitlamp_source_frame *kept =
        count ? arena_copy(&process->code_arena, collector.frames.items, count * sizeof *kept)
              : NULL;
    if (count && process_allocated(process, kept)) {
        name->sources = kept;
        name->source_count = count;
        name->start_lines =
            arena_copy(&process->code_arena, collector.start_lines.items, count * sizeof(uint32_t));
        process_allocated(process, name->start_lines);
    }
    free(collector.frames.items);
    free(collector.start_lines.items);
}

static void use_log(generated *generated, uint64_t address, code_name *name)
{
    process *process = generated->modules->loader.process;
    const logged_code *code = generated_find_logged(generated, address);
    if (!code)
        return;
    jitlamp_source_frame source = {sizeof source, code->name, code->file, code->line, 0, 0, false};
    const jitlamp_source_frame *kept = arena_copy(&process->code_arena, &source, sizeof source);
    if (process_allocated(process, kept))
        *name =
            (code_name){.sources = kept, .source_count = 1, .is_code = true, .is_generated = true};
}

static void use_go_table(generated *generated, uint64_t address, code_name *name)
{
    enum {
        MOST_INLINED = 64
    };
    process *process = generated->modules->loader.process;
    const go_table *table = generated_go_table(generated, name->file);
    go_function function;
    if (!table || !go_table_find(table, address, &function))
        return;
    jitlamp_source_frame sources[MOST_INLINED];
    size_t count = go_table_sources(table, &function, address, sources, MOST_INLINED);
    const jitlamp_source_frame *kept =
        arena_copy(&process->code_arena, sources, count * sizeof *kept);
    if (process_allocated(process, kept)) {
        name->sources = kept;
        name->source_count = count;
        name->start_lines = NULL;
    }
}

static bool has_function(const code_name *name)
{
    return name->sources[name->source_count - 1].function;
}

static void work_out(generated *generated, uint64_t address, code_name *name)
{
    module_loader *loader = &generated->modules->loader;
    module_address code = generated_find_module(generated, address);
    *name = unknown_name;
    name->is_code = generated_is_code(generated, address);
    name->is_generated = code.module && code.module->kind == MODULE_GENERATED;
    name->file = name->is_generated ? NULL : code.module;
    if (code.module && !module_is_named_elsewhere(code.module, loader))
        names_symbolize(loader, code, name);
    if (!name->sources->line)
        use_go_table(generated, address, name);
    if (!has_function(name))
        use_log(generated, address, name);
    name->is_unnamed = !has_function(name) && generated_lies_in_no_file(generated, address);
}

const code_name *names_find(names *names, uint64_t address)
{
    code_name *found = (code_name *)map_get(&names->by_address, address);
    if (found || !names->generated)
        return found ? found : &unknown_name;
    process *process = names->generated->modules->loader.process;
    found = arena_allocate(&process->code_arena, sizeof *found);
    if (!process_allocated(process,
                           found && map_put(&names->by_address, address, (uintptr_t)found)))
        return &unknown_name;
    work_out(names->generated, address, found);
    return found;
}

void names_release(names *names)
{
    map_release(&names->by_address);
}
