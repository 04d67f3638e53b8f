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

static void try_module(languages *languages, module *module)
{
    module_loader *loader = &languages->modules->loader;
    process *process = loader->process;
    if (!module->path || map_get(&languages->tried, (uintptr_t)module) ||
        !process_allocated(process, map_put(&languages->tried, (uintptr_t)module, 1)))
        return;
    const char *symbols[READER_COUNT];
    jitlamp_range found[READER_COUNT];
    for (size_t at = 0; at < READER_COUNT; at++)
        symbols[at] = readers[at]->symbol;
    module_find_symbols(module, loader, symbols, READER_COUNT, found);
    for (size_t at = 0; at < READER_COUNT && languages->runtimes.count < MOST_RUNTIMES; at++) {
        bool is_tried = found[at].start || has_name_of(readers[at], process, module) ||
                        (readers[at]->tries_every_program && module->kind == MODULE_PROGRAM);
        if (!is_tried || !process_allocated(process, VECTOR_RESERVE(&languages->runtimes, 1)))
            continue;
        language_runtime runtime = {.reader = readers[at], .module = module};
        runtime.state = readers[at]->open(languages->modules, module, &runtime.why_not);
        module->has_language_frames |= runtime.state != NULL;
        if (runtime.state || runtime.why_not)
            languages->runtimes.items[languages->runtimes.count++] = runtime;
    }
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

void languages_close(languages *languages)
{
    for (size_t at = 0; at < languages->runtimes.count; at++) {
        const language_runtime *runtime = &languages->runtimes.items[at];
        if (runtime->state && runtime->reader->close)
            runtime->reader->close(runtime->state);
    }
    free(languages->runtimes.items);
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

static void warn_if_unread(languages *languages, process *process, const module *file)
{
    for (size_t at = 0; at < languages->runtimes.count; at++) {
        language_runtime *runtime = &languages->runtimes.items[at];
        if (runtime->module != file || runtime->state || !runtime->why_not)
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
        warn_if_unread(languages, thread->pattern.process, file);
    }
    guide_verdict verdict = GUIDE_PASSES;
    for (size_t at = 0; !verdict && at < languages->runtimes.count; at++) {
        language_walk *walk = walk_of(thread, at);
        if (walk && walk->reader->visit_frame)
            verdict = walk->reader->visit_frame(walk, frame, step);
    }
    return verdict;
}

static bool claim_frame(void *context, const registers *frame)
{
    thread_walk *thread = context;
    for (size_t at = 0; at < thread->languages->runtimes.count; at++) {
        language_walk *walk = walk_of(thread, at);
        if (walk && walk->reader->claims_frame && walk->reader->claims_frame(walk, frame))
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
    unwind_thread(unwinder, thread, system_g, &(frame_guide){guide_frame, claim_frame, &walks},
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
