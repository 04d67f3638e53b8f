#include "tools/generated/generated.h"

#include <inttypes.h>

void generated_take_baseline(baseline *baseline, modules *modules)
{
    process *process = modules->loader.process;
    perf_file dump = {0}, map = {0};
    if (!modules_have_other_code(modules))
        return;
    jit_lists_take_baseline(baseline, modules);
    baseline->dump_size = jitdump_open_file(&dump, process) ? dump.size : 0;
    baseline->map_size = perf_map_open_file(&map, process, false) ? map.size : 0;
    perf_file_close(&dump);
    perf_file_close(&map);
}

void generated_open(generated *generated, modules *modules, const baseline *baseline)
{
    *generated = (struct generated){.modules = modules, .baseline = baseline};
    jit_lists_read(&generated->lists, modules, baseline);
}

void generated_close(generated *generated)
{
    jit_lists_release(&generated->lists);
    jitdump_close(&generated->dump);
    perf_map_close(&generated->map);
    map_release(&generated->logged);
    map_release(&generated->go_tables);
    map_release(&generated->interfaces);
    free(generated->runtimes.items);
}

static void find_runtimes(generated *generated)
{
    modules *modules = generated->modules;
    if (generated->has_runtimes)
        return;
    generated->has_runtimes = true;
    for (size_t at = 0; at < modules->files.count; at++) {
        module *file = modules->files.items[at];
        loaded_runtime found = {runtime_in(file, &modules->loader), file};
        if (found.runtime)
            process_allocated(modules->loader.process, VECTOR_PUSH(&generated->runtimes, found));
        if (!generated->is_hotspot && file->path && strstr(file->path, "/libjvm.so"))
            generated->is_hotspot = hotspot_layout_read(&generated->hotspot, modules, file);
    }
}

/* With a `file`, only a runtime in that file counts. */
static bool has_trait(generated *generated, const module *file, unsigned trait)
{
    find_runtimes(generated);
    for (size_t at = 0; at < generated->runtimes.count; at++) {
        const loaded_runtime *loaded = &generated->runtimes.items[at];
        if ((!file || loaded->file == file) && loaded->runtime->traits & trait)
            return true;
    }
    return false;
}

bool generated_has_trait(generated *generated, unsigned trait)
{
    return has_trait(generated, NULL, trait);
}

bool generated_has_trait_at(generated *generated, const module *module, unsigned trait)
{
    if (!module || module->kind == MODULE_GENERATED)
        return has_trait(generated, NULL, trait);
    return has_trait(generated, module->original ? module->original : module, trait);
}

bool generated_find_blob(generated *generated, uint64_t address, hotspot_blob *blob)
{
    find_runtimes(generated);
    return generated->is_hotspot &&
           hotspot_find_blob(&generated->hotspot, generated->modules, address, blob);
}

const go_table *generated_go_table(generated *generated, const module *module)
{
    process *process = generated->modules->loader.process;
    if (!module || !module->path || !module->elf)
        return NULL;
    go_table *table = (go_table *)map_get(&generated->go_tables, (uintptr_t)module);
    if (!table) {
        table = arena_allocate(&process->arena, sizeof *table);
        if (!process_allocated(process, table && map_put(&generated->go_tables, (uintptr_t)module,
                                                         (uintptr_t)table)))
            return NULL;
        go_table_open(table, generated->modules, module);
    }
    return table->function_count ? table : NULL;
}

module_address generated_find_module(generated *generated, uint64_t address)
{
    modules *modules = generated->modules;
    module_address found = jit_lists_find(&generated->lists, modules, address);
    return found.module ? found : modules_find(modules, address);
}

void generated_read_dump(generated *generated, process *process)
{
    jitdump *dump = &generated->dump;
    generated->has_dump = true;
    if (jitdump_open_file(&dump->file, process))
        jitdump_read(dump, generated->modules,
                     generated->baseline   ? generated->baseline->dump_size
                     : dump->file.is_newer ? 0
                                           : UINT64_MAX);
}

void generated_read_map(generated *generated, process *process)
{
    perf_map *map = &generated->map;
    generated->has_map = true;
    if (!perf_map_open_file(&map->file, process, generated_has_trait(generated, RUNTIME_HOLDS_MAP)))
        return;
    perf_map_find_stream(map, generated->modules);
    if (!perf_map_check_program(map, process))
        return;
    perf_map_add_unflushed(map, generated->modules);
    perf_map_read(map, process,
                  generated->baseline  ? generated->baseline->map_size
                  : map->file.is_newer ? 0
                                       : UINT64_MAX);
}

static bool find_in_logs(generated *generated, uint64_t address, logged_code *code)
{
    modules *modules = generated->modules;
    if (!generated->has_dump)
        generated_read_dump(generated, modules->loader.process);
    if (jitdump_find(&generated->dump, modules, address, code))
        return true;
    if (!generated->has_map)
        generated_read_map(generated, modules->loader.process);
    return perf_map_find(&generated->map, modules, address, code);
}

/* V8 logs the builtins in its file at their first address, and may run them from a second mapping.
 */
static bool find_in_file(generated *generated, module_address file, uint64_t address,
                         logged_code *code)
{
    const module *original = file.module->original ? file.module->original : file.module;
    uint64_t first_address = file.address + original->bias;
    if (!has_trait(generated, original, RUNTIME_HAS_CODE_IN_FILE))
        return false;
    if (find_in_logs(generated, address, code))
        return true;
    if (!find_in_logs(generated, first_address, code))
        return false;
    code->start += address - first_address;
    code->eh_frame_address += address - first_address;
    return true;
}

static bool find_logged(generated *generated, uint64_t address, logged_code *code)
{
    modules *modules = generated->modules;
    module_address file = modules_find(modules, address);
    hotspot_blob blob;
    if (file.module)
        return find_in_file(generated, file, address, code);
    if (jit_lists_find_lasting(&generated->lists, modules, address, code))
        return true;
    if (!modules_is_code(modules, address) || !find_in_logs(generated, address, code))
        return false;
    return !generated_find_blob(generated, address, &blob) ||
           hotspot_confirms(&generated->hotspot, modules->loader.process, &blob, code);
}

const logged_code *generated_find_logged(generated *generated, uint64_t address)
{
    process *process = generated->modules->loader.process;
    logged_code *code = (logged_code *)map_get(&generated->logged, address);
    if (!code) {
        code = arena_allocate(&process->code_arena, sizeof *code);
        if (!process_allocated(process,
                               code && map_put(&generated->logged, address, (uintptr_t)code)))
            return NULL;
        if (!find_logged(generated, address, code))
            code->name = NULL;
    }
    return code->name ? code : NULL;
}

/* A core that lists no mappings, such as qemu's, cannot tell a library from generated code. */
bool generated_lies_in_no_file(generated *generated, uint64_t address)
{
    modules *modules = generated->modules;
    return modules->loader.process->mappings.count && generated_is_code(generated, address) &&
           !modules_find(modules, address).module;
}

/* Any library may hold the list that describes some code. */
static void warn_of_unread_files(modules *modules)
{
    for (size_t at = 0; at < modules->files.count; at++)
        if (modules->files.items[at]->failure)
            module_read(modules->files.items[at], &modules->loader);
}

static void warn_of_logs(const generated *generated, process *process)
{
    const perf_file *files[] = {&generated->dump.file, &generated->map.file};
    for (size_t at = 0; at < sizeof files / sizeof(perf_file *); at++)
        if (files[at]->refusal)
            process_warn(process, "%s %s, so it is not used%s", files[at]->path, files[at]->refusal,
                         files[at]->is_newer
                             ? "; if it is a copy, make it with `cp -p`, which keeps its time"
                             : "");
    if (generated->dump.damage)
        process_warn(process, "%s is damaged at offset 0x%" PRIx64, generated->dump.file.path,
                     generated->dump.damage);
    if (generated->map.damaged_lines)
        process_warn(process, "%s is damaged in %zu of its lines", generated->map.file.path,
                     generated->map.damaged_lines);
}

/* A process may have several runtimes, and any of them may have made the code. */
static const char *list_remedies(generated *generated, process *process)
{
    const char *remedies = "";
    find_runtimes(generated);
    for (size_t at = 0; at < generated->runtimes.count; at++) {
        const char *remedy = runtime_remedy(generated->runtimes.items[at].runtime, process);
        if (!strstr(remedies, remedy))
            remedies = process_format(process, "%s%s%s", remedies, at ? "; or " : "", remedy);
    }
    return *remedies ? remedies : general_remedy;
}

/* Words that follow "has no name". A runtime may have written a file that did not come with its
 * core, so they say where one was sought. */
static const char *explain_lack_of_name(const generated *generated, process *process)
{
    const perf_file *map = &generated->map.file, *dump = &generated->dump.file;
    if (map->window || dump->window)
        return process_format(process, ", nor does %s describe it now",
                              map->window ? map->path : dump->path);
    if (generated->lists.was_changing)
        return ", perhaps since its JIT was changing its list meanwhile";
    if (map->refusal || dump->refusal || !generated->has_map)
        return "";
    return process_format(process, ", and no perf-%u.map or jit-%u.dump was found in %s%s",
                          process->own_id, process->own_id,
                          process->is_live ? "the process's /tmp"
                                           : process_local_path(process, "/tmp"),
                          process->core_directory ? " or beside the core" : "");
}

void generated_warn_unnamed(generated *generated, uint64_t address, const module *caller)
{
    process *process = generated->modules->loader.process;
    if (generated->has_unnamed_code)
        return;
    generated->has_unnamed_code = true;
    if (caller && caller->path && runtime_never_names_code(caller->path)) {
        process_warn(process,
                     "the generated code at 0x%" PRIx64
                     " has no name; it is called from %s, which cannot name its code",
                     address, caller->path);
        return;
    }
    warn_of_unread_files(generated->modules);
    warn_of_logs(generated, process);
    process_warn(
        process, "the generated code at 0x%" PRIx64 " has no name%s; to name such code, %s",
        address, explain_lack_of_name(generated, process), list_remedies(generated, process));
}

bool generated_is_code(generated *generated, uint64_t address)
{
    return modules_is_code(generated->modules, address) ||
           (!process_region_at(generated->modules->loader.process, address) &&
            spans_find(&generated->lists.ranges, address));
}
