#include "tools/profile/sampled_program.h"

#include "base/status.h"
#include "tools/process/live/live.h"
#include "tools/stacks/thread_stack.h"

#include <xxhash.h>

enum {
    REGIONS_PARTS = 20, /* for time_budget */
    /* With these the memory is bounded, however much code comes and goes. */
    MOST_CACHED_ADDRESSES = 2048,
    MOST_UNLOADED_MODULES = 256,
    MOST_WALKS = 3, /* of one sample */
    FEW_UNNAMED = 3,
    UNNAMED_PART = 20
};

static void forget_code(sampled_program *program)
{
    unwinder_close(&program->unwinder);
    map_clear(&program->names.by_address);
    map_clear(&program->changes.stamps);
    generated_forget_code(&program->generated);
    arena_release(&program->process.code_arena);
    unwinder_open(&program->unwinder, &program->generated);
}

static uint64_t hash_regions(const process *process, uint32_t flags)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < process->regions.count; at++) {
        const region *region = &process->regions.items[at];
        if ((region->flags & flags) == flags)
            hash = hash_mix(hash_mix(hash, region->start + region->flags), region->end);
    }
    return hash;
}

/* The loader maps a library in steps, so the mappings after its code count too. */
static uint64_t hash_code_files(const process *process)
{
    uint64_t hash = 0;
    const char *code_path = "";
    for (size_t at = 0; at < process->mappings.count; at++) {
        const mapping *mapping = &process->mappings.items[at];
        const region *region = process_region_at(process, mapping->start);
        code_path = region && region->flags & PF_X ? mapping->path : code_path;
        if (!strcmp(mapping->path, code_path))
            hash = XXH3_64bits_withSeed(code_path, strlen(code_path), hash + mapping->start);
    }
    return hash;
}

static void note_replaceable(sampled_program *program, const map *before)
{
    const module_list *files = &program->modules.files;
    for (size_t at = 0; program->modules.unloaded.count && at < files->count; at++)
        if (!map_get(before, (uintptr_t)files->items[at]))
            process_allocated(&program->process,
                              map_put(&program->replaceable, (uintptr_t)files->items[at], 1));
}

static bool update_modules(sampled_program *program)
{
    const module_list *files = &program->modules.files;
    map before = {0};
    for (size_t at = 0; at < files->count; at++)
        process_allocated(&program->process, map_put(&before, (uintptr_t)files->items[at], 1));
    bool has_changed = modules_update(&program->modules);
    if (has_changed) {
        note_replaceable(program, &before);
        generated_forget_runtimes(&program->generated);
        languages_drop_unloaded(&program->languages);
        program->has_new_modules = true;
        program->revision++;
    }
    map_release(&before);
    return has_changed;
}

/* Returns whether anything has changed. A library that `is_suspect` may have been replaced by one
 * of the same path and size. */
static bool read_regions(sampled_program *program, bool is_suspect)
{
    process *process = &program->process;
    program->sum_of_regions = live_sum_of_regions(process);
    if (!live_read_regions(process))
        return false;
    uint64_t regions = hash_regions(process, 0), code = hash_regions(process, PF_X);
    uint64_t files = hash_code_files(process);
    bool has_other_modules =
        (is_suspect || files != program->files_hash) && update_modules(program);
    if (has_other_modules || code != program->code_hash)
        forget_code(program);
    bool has_changed = has_other_modules || regions != program->regions_hash;
    program->regions_hash = regions;
    program->code_hash = code;
    program->files_hash = files;
    return has_changed;
}

/* A process may have so many regions that they cannot be read at every change. */
static bool read_regions_in_budget(sampled_program *program)
{
    if (!time_budget_begin(&program->for_regions))
        return false;
    bool has_changed = read_regions(program, false);
    time_budget_end(&program->for_regions, REGIONS_PARTS);
    return has_changed;
}

/* Two libraries with no build id may well have the same first page. And one that was replaced while
 * it was being listed has the path of one, and the first page of the other. */
static bool is_in_place(sampled_program *program, const module *file)
{
    process *process = &program->process;
    if (file->kind != MODULE_LIBRARY || file->original)
        return true;
    const mapping *first = process_mapping_at(process, file->start);
    bool is_path_sure =
        cursor_left(&file->headers.build_id) && !map_get(&program->replaceable, (uintptr_t)file);
    return module_is_in_place(file, process) &&
           (is_path_sure || !first || live_has_mapping(process, first));
}

/* One library may give way to another, and be back soon after the stop. So the first page is kept
 * of the one that the thread is in, and of those that have taken another's place. */
static void hold_thread(const void *context, process *process, const thread *thread)
{
    const sampled_program *program = context;
    for (size_t at = 0; at < program->modules.files.count; at++) {
        const module *file = program->modules.files.items[at];
        if (file->kind == MODULE_LIBRARY &&
            (thread->registers.pc - file->start < file->end - file->start ||
             map_get(&program->replaceable, (uintptr_t)file)))
            process_read(process, file->start, &(char){0}, 1);
    }
    thread_reader languages = languages_thread_reader(&program->languages);
    if (languages.read)
        languages.read(languages.context, process, thread);
}

jitlamp_status sampled_program_open(uint32_t id, const char *sysroot,
                                    const jitlamp_program_options *options,
                                    sampled_program **opened, jitlamp_error *error)
{
    sampled_program *program = *opened = calloc(1, sizeof *program);
    if (!program)
        return FAIL_NO_MEMORY(error);
    process *process = &program->process;
    jitlamp_status status = live_open(process, id, sysroot, error);
    if (!status) {
        live_forget(process);
        status = modules_open(&program->modules, process, NULL, options, error);
    }
    if (status) {
        sampled_program_close(program);
        *opened = NULL;
        return status;
    }
    program->modules.loader.is_sampling = true;
    generated_open_unread(&program->generated, &program->modules);
    unwinder_open(&program->unwinder, &program->generated);
    program->languages.modules = &program->modules;
    program->names.generated = &program->generated;
    program->reader = (thread_reader){hold_thread, program};
    program->has_new_modules = true;
    program->files_hash = hash_code_files(process);
    return JITLAMP_OK;
}

void sampled_program_close(sampled_program *program)
{
    free(program->native.frames.items);
    language_stack_release(&program->language);
    map_release(&program->replaceable);
    map_release(&program->files);
    code_changes_release(&program->changes);
    names_release(&program->names);
    languages_close(&program->languages);
    unwinder_close(&program->unwinder);
    generated_close(&program->generated);
    modules_close(&program->modules);
    process_close(&program->process);
    free(program);
}

/* This takes milliseconds, which is all the time that some processes have. So it waits until their
 * first sample has been taken. A runtime that has not started yet gets more tries, ever more
 * rarely.
 */
static void open_readers(sampled_program *program)
{
    bool has_opened = program->has_new_modules ? languages_update(&program->languages)
                                               : !(program->walks & (program->walks - 1)) &&
                                                     languages_retry(&program->languages);
    program->walks = program->has_new_modules ? 0 : program->walks;
    program->has_new_modules = false;
    program->revision += has_opened;
}

void sampled_program_warm_up(sampled_program *program)
{
    open_readers(program);
    if (modules_have_other_code(&program->modules))
        generated_search(&program->generated);
}

/* A library may be unloaded and loaded again between two samples, with another in its place in
 * between. So where that happens, the libraries are checked before a sample too. */
static bool has_replaced_library(sampled_program *program)
{
    const module_list *files = &program->modules.files;
    for (size_t at = 0; program->replaceable.count && at < files->count; at++)
        if (map_get(&program->replaceable, (uintptr_t)files->items[at]) &&
            !is_in_place(program, files->items[at]))
            return true;
    return false;
}

static void update_regions(sampled_program *program)
{
    process *process = &program->process;
    if (live_sum_of_regions(process) != program->sum_of_regions && live_is_unchanged(process))
        read_regions_in_budget(program);
}

/* Work before a stop that depends on what the target is doing would shift those samples to a later
 * part of its work. So the regions are otherwise brought up to date after the stop. */
bool sampled_program_prepare(sampled_program *program, bool needs_regions)
{
    process *process = &program->process;
    live_forget(process);
    if (!live_is_unchanged(process) || program->modules.unloaded.count > MOST_UNLOADED_MODULES)
        return false;
    if (has_replaced_library(program))
        read_regions(program, true);
    else if (needs_regions)
        update_regions(program);
    return true;
}

static void walk(sampled_program *program, const thread *thread)
{
    native_stack *native = &program->native;
    language_stack *language = &program->language;
    native->frames.count = language->frames.count = language->notes.count = 0;
    native->stop = language->stop = language->thread_name = NULL;
    program->unwinder.frames_left = program->process.memory_size / sizeof(uint64_t);
    thread_stack_walk(&program->languages, &program->unwinder, thread, native, language);
}

static bool was_in_place(sampled_program *program, const module *file)
{
    program->process.point_of_view = program->process.threads.items;
    bool is_there = is_in_place(program, file);
    program->process.point_of_view = NULL;
    return is_there;
}

/* A library that was unloaded while it was being listed has no module, and may be back by now. */
static bool may_be_missed_library(sampled_program *program, uint64_t address)
{
    const mapping *mapping = process_mapping_at(&program->process, address);
    return mapping && strstr(mapping->path, ".so") && !map_get(&program->changes.stamps, address) &&
           read_regions(program, true);
}

/* Lists the generated code in the stack. False if one of its libraries has gone. */
static bool survey_frames(sampled_program *program)
{
    process *process = &program->process;
    map seen = {0};
    bool is_whole = true;
    program->changes.uses.count = 0;
    for (size_t at = 0; is_whole && at < program->native.frames.count; at++) {
        const native_frame *frame = &program->native.frames.items[at];
        uint64_t address = native_frame_address(frame);
        const module *file = modules_find(&program->modules, address).module;
        uint64_t key = file ? file->start : address;
        if ((!file && frame->is_replaced && frame->method == UNWIND_RUNTIME) ||
            map_get(&seen, key) || !process_allocated(process, map_put(&seen, key, 1)))
            continue;
        if (file)
            is_whole = was_in_place(program, file);
        else if (may_be_missed_library(program, address))
            is_whole = false;
        else
            process_allocated(process,
                              VECTOR_PUSH(&program->changes.uses,
                                          (code_use){address, .needs_name = !frame->is_replaced}));
    }
    map_release(&seen);
    return is_whole;
}

/* A process that has just ended can show no change, and what was read of it is all there is. */
static walk_outcome check_walk(sampled_program *program, bool *is_settled)
{
    process *process = &program->process;
    *is_settled = true;
    if (!survey_frames(program) && live_is_unchanged(process)) {
        read_regions(program, true);
        return WALK_IS_STALE;
    }
    if (!live_is_unchanged(process))
        return program->changes.uses.count ? WALK_IS_STALE : WALK_IS_TRUE;
    if (!code_changes_check(&program->changes, &program->generated)) {
        forget_code(program);
        *is_settled = false;
    } else if ((program->native.stop || program->language.stop) &&
               read_regions_in_budget(program)) {
        *is_settled = false;
    }
    return program->changes.doubtful.count ? WALK_IS_DOUBTFUL : WALK_IS_TRUE;
}

walk_outcome sampled_program_walk(sampled_program *program, input packed, uint64_t revision)
{
    update_regions(program);
    const thread *thread = live_unpack(&program->process, packed);
    program->walks++;
    open_readers(program);
    if (program->unwinder.by_address.count > MOST_CACHED_ADDRESSES)
        forget_code(program);
    map_clear(&program->changes.doubtful);
    for (unsigned walks = 0; thread && revision == program->revision && walks < MOST_WALKS;
         walks++) {
        bool is_settled;
        walk(program, thread);
        walk_outcome outcome = check_walk(program, &is_settled);
        if (is_settled)
            return outcome;
        open_readers(program);
    }
    return WALK_IS_STALE;
}

void sampled_program_count(sampled_program *program, const native_frame *unnamed)
{
    program->samples++;
    if (unnamed && ++program->unnamed_samples > FEW_UNNAMED + program->samples / UNNAMED_PART)
        thread_stack_warn_unnamed(&program->generated, &program->native,
                                  (size_t)(unnamed - program->native.frames.items));
}
