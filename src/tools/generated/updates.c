#include "tools/generated/updates.h"

void generated_open_unread(generated *generated, modules *modules)
{
    *generated = (struct generated){.modules = modules, .has_dump = true, .has_map = true};
}

/* A map that is written anew may have another name at the same offset. */
static uint64_t stamp_in_log(const code_log *log, uint64_t address, uint64_t rewrites)
{
    const log_entry *entry = code_log_find(log, address);
    return entry ? hash_mix(entry->start + rewrites, entry->offset) | 1 : 0;
}

uint64_t generated_stamp_at(const generated *generated, uint64_t address)
{
    uint64_t listed = jit_lists_stamp_at(&generated->lists, address);
    return listed ? listed
                  : stamp_in_log(&generated->dump.log, address, generated->rewrites) +
                        2 * stamp_in_log(&generated->map.log, address, generated->rewrites);
}

static void reopen_dump(generated *generated, process *process)
{
    jitdump_close(&generated->dump);
    generated->dump = (jitdump){0};
    generated_read_dump(generated, process);
}

static void reopen_map(generated *generated, process *process)
{
    perf_map_close(&generated->map);
    generated->map = (perf_map){0};
    generated_read_map(generated, process);
}

static file_change measure(generated *generated, perf_file *file)
{
    file_change change = file->window ? perf_file_measure(file) : FILE_IS_SAME;
    generated->rewrites += change == FILE_IS_REWRITTEN;
    return change;
}

static void follow_map(generated *generated, process *process)
{
    perf_map *map = &generated->map;
    file_change change = measure(generated, &map->file);
    if (change == FILE_IS_REWRITTEN) {
        reopen_map(generated, process);
        return;
    }
    if (change == FILE_HAS_GROWN)
        perf_map_find_stream(map, generated->modules);
    bool has_new_tail = map->file.window && perf_map_add_unflushed(map, generated->modules);
    if (has_new_tail || change == FILE_HAS_GROWN)
        perf_map_read(map, process, UINT64_MAX);
}

void generated_follow_logs(generated *generated)
{
    process *process = generated->modules->loader.process;
    file_change dump = measure(generated, &generated->dump.file);
    if (dump == FILE_IS_REWRITTEN)
        reopen_dump(generated, process);
    else if (dump == FILE_HAS_GROWN)
        jitdump_read(&generated->dump, generated->modules, UINT64_MAX);
    follow_map(generated, process);
}

bool generated_search(generated *generated)
{
    process *process = generated->modules->loader.process;
    if (generated->dump.file.window)
        jitdump_read(&generated->dump, generated->modules, UINT64_MAX);
    else
        reopen_dump(generated, process);
    if (!generated->map.file.window)
        reopen_map(generated, process);
    return jit_lists_follow(&generated->lists, generated->modules, &generated->interfaces);
}

void generated_forget_code(generated *generated)
{
    map_clear(&generated->logged);
}

void generated_forget_runtimes(generated *generated)
{
    generated->has_runtimes = false;
    generated->runtimes.count = 0;
}
