#include "tools/profile/file_names.h"

#include "tools/profile/lambdas.h"

#include <xxhash.h>

struct named_file {
    process owner; /* stands in for the process, which may end, and has the arenas */
    module_loader loader;
    module module;
    map by_address;
    size_t warned;
};

static uint64_t key_of(const module *file)
{
    const cursor *id = &file->headers.build_id;
    const char *path = module_name(file);
    return XXH3_64bits_withSeed(path, strlen(path),
                                cursor_left(id)
                                    ? XXH3_64bits(id->at, cursor_left(id))
                                    : file->first_page + (file->elf ? file->elf->input.size : 0));
}

/* A file with no build id is opened through its mapping, which another may have taken by now. */
static bool is_another(const sampled_program *program, const module *original, const elf_file *elf)
{
    return !cursor_left(&original->headers.build_id) && original->kind == MODULE_LIBRARY &&
           original->first_page && program->modules.unloaded.count &&
           elf->input.size >= SMALLEST_PAGE &&
           XXH3_64bits(elf->input.data, SMALLEST_PAGE) != original->first_page;
}

/* A symbolizer takes its ELF file over, so the file is opened a second time. */
static named_file *open_again(const file_names *names, sampled_program *program,
                              const module *original)
{
    named_file *file = calloc(1, sizeof *file);
    if (!file)
        return NULL;
    process *owner = &file->owner, *process = &program->process;
    *owner = (struct process){.backend = process->backend, .is_live = true};
    owner->root = process->root ? process_format(owner, "%s", process->root) : NULL;
    file->loader = (module_loader){.process = owner, .options = names->options};
    /* The loader would ask for a program's debug info unless it has language frames. A profile's
     * summary asks instead, since it knows in which files the time went. */
    file->module =
        (module){.kind = original->kind,
                 .path = original->path ? process_format(owner, "%s", original->path) : NULL,
                 .start = original->start,
                 .end = original->end,
                 .has_headers = original->has_headers,
                 .headers = original->headers,
                 .omits_debug_hint = true};
    if (!module_open(&file->module, &(module_loader){.process = process}))
        file->module.failure = process_format(owner, "%s", file->module.failure);
    if (file->module.elf && is_another(program, original, file->module.elf)) {
        elf_close(file->module.elf);
        file->module.elf = NULL;
        file->module.failure =
            process_format(owner, "%s was unloaded before it could be read", original->path);
    }
    file->module.headers = (loaded_headers){0};
    return file;
}

named_file *file_names_open(file_names *names, sampled_program *program, module *file)
{
    file = file->original ? file->original : file;
    named_file *found = (named_file *)map_get(&program->files, (uintptr_t)file);
    if (found)
        return found;
    uint64_t key = key_of(file);
    found = (named_file *)map_get(&names->files, key);
    if (!found && map_reserve(&names->files, 1) && (found = open_again(names, program, file)))
        map_put(&names->files, key, (uintptr_t)found);
    return found && map_put(&program->files, (uintptr_t)file, (uintptr_t)found) ? found : NULL;
}

static void pass_warnings_on(named_file *file)
{
    const warnings *warnings = &file->owner.warnings;
    const jitlamp_program_options *options = &file->loader.options;
    for (; file->warned < warnings->count && file->warned < MOST_WARNINGS; file->warned++)
        options->warn(options->context, warnings->messages[file->warned]);
}

const code_name *named_file_find(named_file *file, uint64_t address)
{
    static const jitlamp_source_frame unknown;
    code_name *name = (code_name *)map_get(&file->by_address, address);
    if (name)
        return name;
    name = arena_allocate(&file->owner.code_arena, sizeof *name);
    if (!name || !map_put(&file->by_address, address, (uintptr_t)name))
        return NULL;
    *name = (code_name){.sources = &unknown, .source_count = 1};
    names_symbolize(&file->loader, (module_address){&file->module, address}, name);
    lambdas_find_start_lines(file->module.symbolizer, address, name);
    pass_warnings_on(file);
    return file->owner.is_out_of_memory ? NULL : name;
}

void file_names_release(file_names *names)
{
    for (size_t at = 0; at < names->files.capacity; at++) {
        named_file *file = (named_file *)names->files.slots[at].value;
        if (!file)
            continue;
        module_close(&file->module);
        map_release(&file->by_address);
        process_close(&file->owner);
        free(file);
    }
    map_release(&names->files);
}
