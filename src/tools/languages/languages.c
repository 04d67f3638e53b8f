#include "tools/languages/languages.h"

#include "containers/keyed.h"
#include "tools/process/module_symbols.h"

#include <fnmatch.h>

/* clang-format off */
#define EACH_READER(apply) \
    apply(cpython_reader) \
    apply(hotspot_reader) \
    apply(lua_reader) \
    apply(v8_reader)
/* clang-format on */

#define DECLARE(name) extern const language_reader name;
#define ADDRESS(name) &(name),
EACH_READER(DECLARE)
static const language_reader *const readers[] = {EACH_READER(ADDRESS)};

enum {
    READER_COUNT = sizeof readers / sizeof(void *),
    MOST_RUNTIMES = 16
};

static const uint64_t was_tried = (uint64_t)1 << READER_COUNT;

typedef struct thread_walk {
    languages *languages;
    language_walk pattern;
    language_walk walks[MOST_RUNTIMES];
} thread_walk;

static bool has_name_of(const language_reader *reader, process *process, const module *module)
{
    const char *name = basename(process_local_path(process, module->path));
    for (size_t at = 0; at < sizeof reader->files / sizeof *reader->files; at++)
        if (reader->files[at] && !fnmatch(reader->files[at], name, 0))
            return true;
    return false;
}

/* Nobody misses the debug info of a runtime that can be read, or of its launcher. */
static void mark_as_read(modules *modules, const language_reader *reader, module *runtime)
{
    runtime->omits_debug_hint = true;
    for (size_t at = 0; reader->launcher && at < modules->files.count; at++) {
        module *file = modules->files.items[at];
        file->omits_debug_hint |= file->kind == MODULE_PROGRAM && file->path &&
                                  !fnmatch(reader->launcher, basename(file->path), 0);
    }
}

/* It takes the place of an earlier try's runtime that could not be read. */
static bool open_runtime(languages *languages, const language_reader *reader, module *module)
{
    size_t at = 0;
    while (at < languages->runtimes.count && (languages->runtimes.items[at].module != module ||
                                              languages->runtimes.items[at].reader != reader))
        at++;
    if (at == MOST_RUNTIMES || !process_allocated(languages->modules->loader.process,
                                                  VECTOR_RESERVE(&languages->runtimes, 1)))
        return false;
    language_runtime runtime = {.reader = reader, .module = module};
    runtime.state = reader->open(languages->modules, module, &runtime.why_not);
    if (runtime.state)
        mark_as_read(languages->modules, reader, module);
    else if (runtime.why_not && *reader->entries)
        runtime.has_entries = module_find_symbols(module, &languages->modules->loader,
                                                  reader->entries, MOST_ENTRIES, runtime.entries);
    if (runtime.state || runtime.why_not) {
        languages->runtimes.items[at] = runtime;
        languages->runtimes.count += at == languages->runtimes.count;
    }
    return runtime.state;
}

/* Each set has a bit for each reader. Only the likely ones are worth another try. Returns whether
 * any of them opened the module. */
static bool try_readers(languages *languages, module *module, uint64_t wanted, uint64_t likely)
{
    uint64_t failed = 0;
    for (size_t at = 0; at < READER_COUNT; at++)
        if (wanted >> at & 1 && !open_runtime(languages, readers[at], module))
            failed |= (uint64_t)1 << at;
    process_allocated(languages->modules->loader.process,
                      map_put(&languages->tried, (uintptr_t)module, (failed & likely) | was_tried));
    return failed != wanted;
}

static bool try_module(languages *languages, module *module)
{
    module_loader *loader = &languages->modules->loader;
    if (!module->path || module->original || map_get(&languages->tried, (uintptr_t)module))
        return false;
    const char *symbols[READER_COUNT];
    jitlamp_range found[READER_COUNT];
    for (size_t at = 0; at < READER_COUNT; at++)
        symbols[at] = readers[at]->symbol;
    module_find_symbols(module, loader, symbols, READER_COUNT, found);
    uint64_t likely = 0, possible = 0;
    for (size_t at = 0; at < READER_COUNT; at++) {
        if (found[at].start || has_name_of(readers[at], loader->process, module))
            likely |= (uint64_t)1 << at;
        if (readers[at]->tries_every_program && module->kind == MODULE_PROGRAM)
            possible |= (uint64_t)1 << at;
    }
    return try_readers(languages, module, likely | possible, likely);
}

/* A core's files may have to be downloaded, so any other is tried only once a frame lies in it. */
static bool is_tried_at_once(process *process, const module *module)
{
    bool is_likely = process->is_live || module->kind == MODULE_PROGRAM;
    for (size_t at = 0; module->path && !is_likely && at < READER_COUNT; at++)
        is_likely = has_name_of(readers[at], process, module);
    return is_likely;
}

void languages_open(languages *languages, modules *modules)
{
    *languages = (struct languages){.modules = modules};
    for (size_t at = 0; at < modules->files.count; at++)
        if (is_tried_at_once(modules->loader.process, modules->files.items[at]))
            try_module(languages, modules->files.items[at]);
}

void languages_drop_unloaded(languages *languages)
{
    modules *modules = languages->modules;
    size_t kept = 0;
    for (size_t at = 0; at < languages->runtimes.count; at++) {
        language_runtime runtime = languages->runtimes.items[at];
        if (runtime.module->is_unloaded)
            process_allocated(modules->loader.process, VECTOR_PUSH(&languages->unloaded, runtime));
        else
            languages->runtimes.items[kept++] = runtime;
    }
    languages->runtimes.count = kept;
}

bool languages_update(languages *languages)
{
    modules *modules = languages->modules;
    bool has_opened = false;
    for (size_t at = 0; at < modules->files.count; at++)
        has_opened |= try_module(languages, modules->files.items[at]);
    return has_opened;
}

bool languages_retry(languages *languages)
{
    bool has_opened = false;
    for (size_t at = 0; at < languages->modules->files.count; at++) {
        module *module = languages->modules->files.items[at];
        uint64_t failed = map_get(&languages->tried, (uintptr_t)module) & ~was_tried;
        has_opened |= failed && try_readers(languages, module, failed, failed);
    }
    return has_opened;
}

static void close_runtimes(language_runtime *runtimes, size_t count)
{
    for (size_t at = 0; at < count; at++)
        if (runtimes[at].state && runtimes[at].reader->close)
            runtimes[at].reader->close(runtimes[at].state);
    free(runtimes);
}

void languages_close(languages *languages)
{
    close_runtimes(languages->runtimes.items, languages->runtimes.count);
    close_runtimes(languages->unloaded.items, languages->unloaded.count);
    map_release(&languages->tried);
    *languages = (struct languages){0};
}

static void hold_thread(const void *context, process *process, const thread *thread)
{
    const languages *languages = context;
    for (size_t at = 0; at < languages->runtimes.count; at++) {
        const language_runtime *runtime = &languages->runtimes.items[at];
        if (runtime->state && runtime->reader->hold)
            runtime->reader->hold(runtime->state, process, thread);
    }
}

thread_reader languages_thread_reader(const languages *languages)
{
    return (thread_reader){languages->runtimes.count ? hold_thread : NULL, languages};
}

/* NULL for a runtime that cannot be read. */
static language_walk *walk_of(thread_walk *thread, size_t index)
{
    const language_runtime *runtime = &thread->languages->runtimes.items[index];
    language_walk *walk = &thread->walks[index];
    if (runtime->state && !walk->own) {
        *walk = thread->pattern;
        walk->reader = runtime->reader;
        walk->runtime = runtime->state;
        process_allocated(walk->process, (walk->own = calloc(1, runtime->reader->walk_bytes + 1)));
    }
    return walk->own ? walk : NULL;
}

static bool may_run_language(const language_runtime *runtime, uint64_t address)
{
    for (size_t at = 0; at < MOST_ENTRIES; at++)
        if (address - runtime->entries[at].start < runtime->entries[at].length)
            return true;
    return !runtime->has_entries;
}

static void warn_if_unread(languages *languages, process *process, const module *file,
                           uint64_t address)
{
    for (size_t at = 0; at < languages->runtimes.count; at++) {
        language_runtime *runtime = &languages->runtimes.items[at];
        if (runtime->module != file || runtime->state || !runtime->why_not ||
            !may_run_language(runtime, address))
            continue;
        process_warn(process, "the %s frames in %s are not shown: %s", runtime->reader->title,
                     file->path, runtime->why_not);
        runtime->why_not = NULL;
    }
}

static guide_verdict guide_frame(void *context, const guided_frame *frame, frame_step *step)
{
    thread_walk *thread = context;
    languages *languages = thread->languages;
    module *file = modules_find(languages->modules, native_frame_address(frame->frame)).module;
    if (file) {
        try_module(languages, file);
        warn_if_unread(languages, thread->pattern.process, file,
                       native_frame_address(frame->frame));
    }
    guide_verdict verdict = GUIDE_PASSES;
    for (size_t at = 0; !verdict && at < languages->runtimes.count; at++) {
        language_walk *walk = walk_of(thread, at);
        if (walk && walk->reader->visit_frame)
            verdict = walk->reader->visit_frame(walk, frame, step);
    }
    return verdict;
}

static bool recognise_caller(void *context, const registers *frame)
{
    thread_walk *thread = context;
    for (size_t at = 0; at < thread->languages->runtimes.count; at++) {
        language_walk *walk = walk_of(thread, at);
        if (walk && walk->reader->recognises_caller && walk->reader->recognises_caller(walk, frame))
            return true;
    }
    return false;
}

void languages_walk_thread(languages *languages, unwinder *unwinder, const thread *thread,
                           uint64_t system_g, native_stack *native, language_stack *stack)
{
    thread_walk walks = {languages, .pattern = {.unwinder = unwinder,
                                                .process = unwinder->process,
                                                .thread = thread,
                                                .native = native,
                                                .stack = stack}};
    unwind_thread(unwinder, thread, system_g, &(frame_guide){guide_frame, recognise_caller, &walks},
                  native);
    for (size_t at = 0; at < languages->runtimes.count; at++) {
        language_walk *walk = native->frames.count ? walk_of(&walks, at) : NULL;
        if (walk && walk->reader->finish_thread)
            walk->reader->finish_thread(walk);
        free(walks.walks[at].own);
    }
    process_allocated(unwinder->process,
                      keyed_sort(stack->frames.items, stack->frames.count, sizeof(language_frame)));
}

frame_role languages_role_of(const languages *languages, const module *module, const char *function)
{
    frame_role role = ROLE_FOREIGN;
    for (size_t at = 0; !role && at < languages->runtimes.count; at++) {
        const language_runtime *runtime = &languages->runtimes.items[at];
        if (runtime->state && runtime->reader->role_of)
            role = runtime->reader->role_of(runtime->state, module, function);
    }
    return role;
}

void language_stack_release(language_stack *stack)
{
    free(stack->frames.items);
    free(stack->notes.items);
}
