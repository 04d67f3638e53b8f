#include "tools/crash/process.h"

#include "base/status.h"

enum {
    SMALLEST_PAGE = 4096
};

static module *file_at(const process *process, uint64_t address)
{
    size_t low = 0;
    for (size_t high = process->files.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (process->files.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < process->files.items[low - 1].end ? &process->files.items[low - 1]
                                                              : NULL;
}

/* Without its header in the core, a file is taken for a library if the next mapping is its too. */
static bool begins_library(const core *core, const core_mapping *mapping)
{
    loaded_headers headers;
    cursor bytes = core_cursor(core, mapping->start);
    if (mapping->offset)
        return false;
    if (loaded_headers_read(bytes, &headers))
        return loaded_headers_are_laid_out(&headers, core, mapping);
    if (cursor_left(&bytes) >= SMALLEST_PAGE)
        return false;
    const core_segment *segment = core_segment_at(core, mapping->start);
    return !(segment && segment->flags & PF_W) &&
           mapping + 1 < core->mappings.items + core->mappings.count &&
           !strcmp(mapping[1].path, mapping->path);
}

static void add_file(process *process, module_kind kind, const char *path, uint64_t start,
                     uint64_t end)
{
    module file = {.kind = kind, .path = path, .start = start, .end = end};
    loaded_headers headers;
    if (loaded_headers_read(core_cursor(process->source.core, start), &headers)) {
        file.bias = start - headers.first_address;
        file.has_extent = true;
        if (kind != MODULE_VDSO && start + headers.extent > end)
            file.end = start + headers.extent;
    }
    gaps_got(process->source.gaps, VECTOR_PUSH(&process->files, file));
}

static int compare_starts(const void *first, const void *second)
{
    const module *one = first, *other = second;
    return (one->start > other->start) - (one->start < other->start);
}

/* False if the mapping is another file's. lld can put several segments in a file's first page. */
static bool extend(module *file, const core_mapping *mapping)
{
    if (strcmp(file->path, mapping->path) != 0 ||
        (mapping->start >= file->end && (file->has_extent || !mapping->offset)))
        return false;
    file->end = mapping->end > file->end ? mapping->end : file->end;
    return true;
}

static void list_mapped_files(process *process)
{
    const core *core = process->source.core;
    for (size_t at = 0; at < core->mappings.count; at++) {
        const core_mapping *mapping = &core->mappings.items[at];
        if (process->files.count &&
            extend(&process->files.items[process->files.count - 1], mapping))
            continue;
        if (begins_library(core, mapping))
            add_file(process, MODULE_LIBRARY, mapping->path, mapping->start, mapping->end);
    }
}

static void list_files(process *process)
{
    const core *core = process->source.core;
    list_mapped_files(process);
    /* qemu lists no files, nor does the kernel if the list is too long. */
    uint64_t first_page = core->program_headers & -(uint64_t)SMALLEST_PAGE;
    if (first_page && !file_at(process, core->entry))
        add_file(process, MODULE_PROGRAM, "", first_page, core->entry + 1);
    const core_segment *vdso = core->vdso ? core_segment_at(core, core->vdso) : NULL;
    if (vdso)
        add_file(process, MODULE_VDSO, NULL, core->vdso, vdso->end);
    if (process->files.count)
        qsort(process->files.items, process->files.count, sizeof(module), compare_starts);
}

/* If the program was an argument of the dynamic loader, the entry point is the loader's. */
static module *find_program(process *process, const elf_file *program)
{
    const core *core = process->source.core;
    module *entered = file_at(process, core->entry);
    loaded_headers headers;
    for (size_t at = 0; program->build_id && at < process->files.count; at++) {
        module *file = &process->files.items[at];
        if (file->path && elf_find(program, ".interp") &&
            loaded_headers_read(core_cursor(core, file->start), &headers) &&
            loaded_headers_match(&headers, program, NULL))
            return file;
    }
    return entered && entered->path ? entered : NULL;
}

/* With no header in the core, all that can be checked is the entry point. */
static bool place_unchecked(process *process, module *module, jitlamp_error *error)
{
    loaded_headers headers;
    if (!loaded_headers_read(input_cursor(&module->elf->input), &headers))
        return !FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s is not a program", module->elf->path);
    uint64_t entry;
    memcpy(&entry, module->elf->input.data + offsetof(Elf64_Ehdr, e_entry), sizeof entry);
    module->bias = module->start - headers.first_address;
    module->end = module->start + headers.extent;
    gaps_add(process->source.gaps, "the core lacks the program's build id, so %s is unchecked",
             module->elf->path);
    return entry + module->bias == process->source.core->entry ||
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

static jitlamp_status place_program(process *process, const char *path, jitlamp_error *error)
{
    elf_file *elf;
    jitlamp_status status = elf_open(path, &elf, error);
    if (status)
        return status;
    module *program = find_program(process, elf);
    if (!program) {
        gaps_add(process->source.gaps, "the core does not say where %s was loaded", path);
        elf_close(elf);
        return JITLAMP_OK;
    }
    if (lacks_code(elf))
        gaps_add(process->source.gaps,
                 "%s is a debug file, and lacks the code and its unwind tables; name the program",
                 path);
    program->kind = MODULE_PROGRAM;
    program->path = *program->path ? program->path : path;
    program->elf = elf;
    program->was_opened = true;
    loaded_headers headers;
    bool matches = loaded_headers_read(core_cursor(process->source.core, program->start), &headers)
                       ? loaded_headers_match(&headers, elf, error)
                       : place_unchecked(process, program, error);
    return matches ? JITLAMP_OK : JITLAMP_ERROR_BAD_FILE;
}

jitlamp_status process_open(process *process, const char *program, jitlamp_error *error)
{
    list_files(process);
    jitlamp_status status = place_program(process, program, error);
    if (!status)
        process_read_code_lists(process);
    return status;
}

void process_close(process *process)
{
    for (size_t at = 0; at < process->files.count; at++)
        module_close(&process->files.items[at]);
    for (size_t at = 0; at < process->objects.count; at++)
        if (process->objects.items[at].module)
            module_close(process->objects.items[at].module);
    free(process->files.items);
    free(process->objects.items);
    free(process->code.items);
    free(process->generated.items);
}

/* LLVM's objects are relocatable ones with the sections' addresses filled in, and the reader lays
 * those out afresh. So an address goes by its section. */
static code_place place_in_object(process *process, const listed_code *code, uint64_t address)
{
    listed_object *object = &process->objects.items[code->object];
    gaps *gaps = process->source.gaps;
    if (!object->module) {
        object->module = arena_allocate(&gaps->memory, sizeof(module));
        if (!gaps_got(gaps, object->module))
            return (code_place){0};
        *object->module = (module){
            .kind = MODULE_GENERATED, .start = object->start, .end = object->start + object->size};
    }
    const elf_file *elf = module_open(object->module, &process->source);
    if (elf && code->section < elf->section_count)
        address += elf->sections[code->section].address - code->start;
    return (code_place){object->module, address};
}

code_place process_find(process *process, uint64_t address)
{
    const span *generated = spans_find(&process->generated, address);
    if (generated)
        return place_in_object(process, &process->code.items[generated->value], address);
    module *file = file_at(process, address);
    if (file)
        module_open(file, &process->source);
    return (code_place){file, file ? address - file->bias : address};
}

/* gcore has no segment for a file's code. */
bool process_is_code(process *process, uint64_t address)
{
    const core_segment *segment = core_segment_at(process->source.core, address);
    if (segment)
        return segment->flags & PF_X;
    code_place place = process_find(process, address);
    if (!place.module || !place.module->elf)
        return place.module || core_mapping_at(process->source.core, address);
    const elf_section *section = elf_section_at(place.module->elf, place.own);
    return section && section->flags & SHF_EXECINSTR;
}

bool process_read_code(process *process, uint64_t address, void *bytes, size_t count)
{
    if (core_read(process->source.core, address, bytes, count))
        return true;
    code_place place = process_find(process, address);
    const elf_file *elf = place.module ? place.module->elf : NULL;
    const elf_section *section = elf ? elf_section_at(elf, place.own) : NULL;
    if (!section || place.module->kind == MODULE_GENERATED)
        return false;
    cursor from = elf_cursor(elf, section);
    cursor_skip(&from, place.own - section->address);
    if (cursor_left(&from) < count)
        return false;
    memcpy(bytes, from.at, count);
    return true;
}
