#include "tools/process/modules.h"

#include "base/status.h"

#include <xxhash.h>

static module *find_in(const module_list *list, uint64_t address)
{
    size_t low = 0;
    for (size_t high = list->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (list->items[middle]->start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < list->items[low - 1]->end ? list->items[low - 1] : NULL;
}

static module *file_at(const modules *modules, uint64_t address)
{
    return find_in(&modules->files, address);
}

/* A JIT that may not have memory both writable and executable maps such a file twice. */
static bool is_shared_memory(const char *path)
{
    static const char *const prefixes[] = {"/memfd:", "/dev/shm/", "/dev/zero", "/SYSV"};
    for (size_t at = 0; at < sizeof prefixes / sizeof *prefixes; at++)
        if (!strncmp(path, prefixes[at], strlen(prefixes[at])))
            return true;
    return false;
}

/* Without its header in the core, a file is taken for a library if the next mapping is its too. */
static bool may_begin_library(process *process, const mapping *mapping)
{
    uint8_t page[SMALLEST_PAGE];
    const region *region = process_region_at(process, mapping->start);
    return !(region && region->flags & PF_W) && !is_shared_memory(mapping->path) &&
           mapping + 1 < process->mappings.items + process->mappings.count &&
           !strcmp(mapping[1].path, mapping->path) &&
           !process_read(process, mapping->start, page, sizeof page);
}

static module module_at(process *process, module_kind kind, const char *path, uint64_t start,
                        uint64_t end)
{
    module file = {.kind = kind, .path = path, .start = start, .end = end};
    file.first_page = process->is_live ? module_hash_first_page(process, start) : 0;
    file.has_headers = loaded_headers_copy(process, start, &file.headers) ||
                       loaded_headers_copy_from_file(process, start, &file.headers);
    if (file.has_headers) {
        file.bias = start - file.headers.first_address;
        if (kind != MODULE_VDSO && start + file.headers.extent > end)
            file.end = start + file.headers.extent;
    }
    return file;
}

static void add(modules *modules, module_list *list, module new)
{
    process *process = modules->loader.process;
    new.path = new.path ? process_format(process, "%s", new.path) : NULL;
    module *kept = arena_copy(&process->arena, &new, sizeof new);
    process_allocated(process, kept && VECTOR_PUSH(list, kept));
}

/* Moves a module from the old list to the new, if the mapping is still its first. */
static bool keep(modules *modules, const module_list *old, module_list *new, const mapping *mapping)
{
    module *file = find_in(old, mapping->start);
    process *process = modules->loader.process;
    if (!file || file->start != mapping->start || !file->path ||
        strcmp(file->path, mapping->path) != 0 ||
        (file->original ? file->original->is_unloaded : !module_is_in_place(file, process)))
        return false;
    file->is_unloaded = false;
    return process_allocated(process, VECTOR_PUSH(new, file));
}

static int compare_starts(const void *first, const void *second)
{
    const module *one = *(module *const *)first, *other = *(module *const *)second;
    return (one->start > other->start) - (one->start < other->start);
}

/* False if the mapping is another file's. lld can put several segments in a file's first page. */
static bool extend(module *file, const mapping *mapping)
{
    if (strcmp(file->path, mapping->path) != 0 ||
        (mapping->start >= file->end && (file->has_headers || !mapping->offset)))
        return false;
    file->end = mapping->end > file->end ? mapping->end : file->end;
    return true;
}

static void list_mapped_files(modules *modules, const module_list *old)
{
    process *process = modules->loader.process;
    for (size_t at = 0; at < process->mappings.count; at++) {
        const mapping *mapping = &process->mappings.items[at];
        if (modules->files.count && extend(modules->files.items[modules->files.count - 1], mapping))
            continue;
        if (mapping->offset || keep(modules, old, &modules->files, mapping))
            continue;
        module file =
            module_at(process, MODULE_LIBRARY, mapping->path, mapping->start, mapping->end);
        if (file.has_headers ? loaded_headers_are_laid_out(&file.headers, process, mapping)
                             : may_begin_library(process, mapping))
            add(modules, &modules->files, file);
    }
}

static uint64_t hash_path(const char *path)
{
    return XXH3_64bits(path, strlen(path));
}

static void add_copy(modules *modules, module *file, const mapping *mapping)
{
    uint64_t address;
    if (!loaded_headers_place_code(&file->headers, mapping, &address))
        return;
    module copy = {.kind = file->kind,
                   .path = file->path,
                   .start = mapping->start,
                   .end = mapping->end,
                   .bias = mapping->start - address,
                   .original = file};
    add(modules, &modules->copies, copy);
}

/* A program may map a part of its code a second time, as V8 does to have its builtins within reach
 * of a short call. */
static void list_copies(modules *modules, const module_list *old)
{
    process *process = modules->loader.process;
    map by_path = {0};
    for (size_t at = 0; at < modules->files.count; at++) {
        const module *file = modules->files.items[at];
        if (file->path && file->has_headers && !is_shared_memory(file->path))
            process_allocated(process, map_put(&by_path, hash_path(file->path), at + 1));
    }
    for (size_t at = 0; at < process->mappings.count; at++) {
        const mapping *mapping = &process->mappings.items[at];
        const region *region = process_region_at(process, mapping->start);
        uint64_t number = map_get(&by_path, hash_path(mapping->path));
        if (number && (!region || region->flags & PF_X) && !file_at(modules, mapping->start) &&
            !keep(modules, old, &modules->copies, mapping))
            add_copy(modules, modules->files.items[number - 1], mapping);
    }
    map_release(&by_path);
}

static void sort(module_list *list)
{
    if (list->count)
        qsort((void *)list->items, list->count, sizeof(module *), compare_starts);
}

static void list_files(modules *modules)
{
    process *process = modules->loader.process;
    list_mapped_files(modules, &(module_list){0});
    /* qemu lists no files, nor does the kernel if the list is too long. */
    uint64_t first_page = process->program_headers & -(uint64_t)SMALLEST_PAGE;
    if (first_page && !file_at(modules, process->entry)) {
        const char *name = process_read_string(process, process->program_name, SMALLEST_PAGE);
        add(modules, &modules->files,
            module_at(process, MODULE_PROGRAM, name ? name : "", first_page, process->entry + 1));
    }
    const region *vdso = process->vdso ? process_region_at(process, process->vdso) : NULL;
    if (vdso)
        add(modules, &modules->files,
            module_at(process, MODULE_VDSO, NULL, process->vdso, vdso->end));
    sort(&modules->files);
}

/* If the program was an argument of the dynamic loader, the entry point is the loader's. */
static module *find_program(modules *modules, const elf_file *program)
{
    process *process = modules->loader.process;
    module *entered = file_at(modules, process->entry);
    for (size_t at = 0; program->build_id && at < modules->files.count; at++) {
        module *file = modules->files.items[at];
        if (file->path && elf_find(program, ".interp") && file->has_headers &&
            loaded_headers_match(&file->headers, process, program, NULL))
            return file;
    }
    return entered && entered->path ? entered : NULL;
}

/* With no header in the core, all that can be checked is the entry point. */
static bool check_entry_point(modules *modules, module *module, jitlamp_error *error)
{
    loaded_headers headers;
    if (!loaded_headers_read(input_cursor(&module->elf->input), &headers))
        return !FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s is not a program", module->elf->path);
    module->bias = module->start - headers.first_address;
    module->end = module->start + headers.extent;
    process_warn(modules->loader.process,
                 "the core lacks the program's build id, so %s is unchecked", module->elf->path);
    return headers.file.entry + module->bias == modules->loader.process->entry ||
           !FAIL(error, JITLAMP_ERROR_BAD_FILE,
                 "%s does not match the core: its entry point differs", module->elf->path);
}

static bool lacks_code(const elf_file *elf)
{
    for (uint32_t index = 1; index < elf->section_count; index++)
        if (elf->sections[index].flags & SHF_EXECINSTR && elf->sections[index].type != SHT_NOBITS)
            return false;
    return elf->section_count > 1;
}

static jitlamp_status adopt_program(modules *modules, const char *path, jitlamp_error *error)
{
    elf_file *elf;
    jitlamp_status status = elf_open(path, &elf, error);
    if (status)
        return status;
    module *program = find_program(modules, elf);
    if (!program) {
        process_warn(modules->loader.process, "the core does not say where %s was loaded", path);
        elf_close(elf);
        return JITLAMP_OK;
    }
    if (lacks_code(elf))
        process_warn(
            modules->loader.process,
            "%s is a debug file, and lacks the code and its unwind tables; name the program", path);
    program->kind = MODULE_PROGRAM;
    program->path =
        process_mapping_at(modules->loader.process, program->start) ? program->path : path;
    program->elf = elf;
    program->was_opened = true;
    bool matches = program->has_headers ? loaded_headers_match(&program->headers,
                                                               modules->loader.process, elf, error)
                                        : check_entry_point(modules, program, error);
    return matches ? JITLAMP_OK : JITLAMP_ERROR_BAD_FILE;
}

jitlamp_status modules_open(modules *modules, process *process, const char *program,
                            const jitlamp_program_options *options, jitlamp_error *error)
{
    *modules = (struct modules){.loader = {.process = process, .options = *options}};
    list_files(modules);
    list_copies(modules, &(module_list){0});
    if (program)
        return adopt_program(modules, program, error);
    module *entered = file_at(modules, process->entry);
    if (entered && entered->path && entered->has_headers)
        entered->kind = MODULE_PROGRAM;
    return JITLAMP_OK;
}

static void mark_unloaded(const module_list *list)
{
    for (size_t at = 0; at < list->count; at++)
        list->items[at]->is_unloaded = true;
}

/* Returns whether the new list is another. */
static bool retire(modules *modules, module_list *old, const module_list *new)
{
    bool has_changed = old->count != new->count;
    for (size_t at = 0; at < old->count; at++) {
        module *file = old->items[at];
        if (!file->is_unloaded)
            continue;
        has_changed = true;
        if (!file->original)
            module_close(file);
        file->elf = NULL;
        file->symbolizer = NULL;
        process_allocated(modules->loader.process, VECTOR_PUSH(&modules->unloaded, file));
    }
    free((void *)old->items);
    return has_changed;
}

/* The program and the vDSO stay, whatever becomes of their mappings and their paths. */
static void keep_fixed(modules *modules, const module_list *old)
{
    for (size_t at = 0; at < old->count; at++) {
        module *file = old->items[at];
        if (file->kind == MODULE_LIBRARY || !file->is_unloaded)
            continue;
        file->is_unloaded = false;
        size_t same = 0;
        while (same < modules->files.count && modules->files.items[same]->start != file->start)
            same++;
        if (same < modules->files.count)
            modules->files.items[same] = file;
        else
            process_allocated(modules->loader.process, VECTOR_PUSH(&modules->files, file));
    }
}

bool modules_update(modules *modules)
{
    module_list files = modules->files, copies = modules->copies;
    modules->files = modules->copies = (module_list){0};
    mark_unloaded(&files);
    mark_unloaded(&copies);
    list_mapped_files(modules, &files);
    keep_fixed(modules, &files);
    sort(&modules->files);
    list_copies(modules, &copies);
    bool has_changed = retire(modules, &files, &modules->files);
    return retire(modules, &copies, &modules->copies) || has_changed;
}

void modules_close(modules *modules)
{
    for (size_t at = 0; at < modules->files.count; at++)
        module_close(modules->files.items[at]);
    free((void *)modules->files.items);
    free((void *)modules->copies.items);
    free((void *)modules->unloaded.items);
}

module_address modules_find(modules *modules, uint64_t address)
{
    module *file = file_at(modules, address);
    file = file ? file : find_in(&modules->copies, address);
    if (file)
        module_open(file, &modules->loader);
    return (module_address){file, file ? address - file->bias : address};
}

/* gcore has no region for a file's code. */
bool modules_is_code(modules *modules, uint64_t address)
{
    const region *region = process_region_at(modules->loader.process, address);
    if (region)
        return region->flags & PF_X;
    module_address found = modules_find(modules, address);
    if (!found.module || !found.module->elf)
        return found.module || process_mapping_at(modules->loader.process, address);
    const elf_section *section = elf_section_at(found.module->elf, found.address);
    return section && section->flags & SHF_EXECINSTR;
}

/* The upper half of the addresses is the kernel's, which has its vsyscall page there. */
bool modules_have_other_code(const modules *modules)
{
    const process *process = modules->loader.process;
    for (size_t at = 0; at < process->regions.count; at++) {
        const region *region = &process->regions.items[at];
        if (region->flags & PF_X && region->start <= INT64_MAX && !file_at(modules, region->start))
            return true;
    }
    return false;
}

static bool read_from_file(modules *modules, uint64_t address, void *bytes, size_t count)
{
    module_address found = modules_find(modules, address);
    const elf_file *elf = found.module ? found.module->elf : NULL;
    const elf_section *section = elf ? elf_section_at(elf, found.address) : NULL;
    if (!section)
        return false;
    cursor from = elf_cursor(elf, section);
    cursor_skip(&from, found.address - section->address);
    if (cursor_left(&from) < count)
        return false;
    memcpy(bytes, from.at, count);
    return true;
}

/* A sampler reads a few bytes at each return address, and a page from the process for each of them
 * would be most of its work. A file's code that cannot be written is as the file has it, but for
 * breakpoints and tracepoints. */
bool modules_read_code(modules *modules, uint64_t address, void *bytes, size_t count)
{
    process *process = modules->loader.process;
    const region *region = modules->loader.is_sampling ? process_region_at(process, address) : NULL;
    bool prefers_file =
        region && (region->flags & (PF_X | PF_W)) == PF_X && process_mapping_at(process, address);
    return (prefers_file && read_from_file(modules, address, bytes, count)) ||
           process_read(process, address, bytes, count) ||
           read_from_file(modules, address, bytes, count);
}
