#include "tools/process/module.h"

#include "base/status.h"
#include "tools/elf/debug_file.h"
#include "tools/process/module_file.h"

#include <inttypes.h>
#include <xxhash.h>

static jitlamp_status open_file(module *module, process *process, jitlamp_error *error)
{
    jitlamp_status status =
        module_file_find(process, module->start, module->path,
                         module->has_headers ? &module->headers : NULL, &module->elf, error);
    if (status || module->has_headers)
        return status;
    loaded_headers headers;
    if (!loaded_headers_read(input_cursor(&module->elf->input), &headers))
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s is not a library", module->elf->path);
    module->bias = module->start - headers.first_address;
    return JITLAMP_OK;
}

static jitlamp_status copy_from_memory(module *module, module_loader *loader, jitlamp_error *error)
{
    const char *name = module->kind == MODULE_VDSO
                           ? "the vDSO"
                           : process_format_for_look(
                                 loader->process, "the JIT's object at 0x%" PRIx64, module->start);
    /* Objects do not overlap, so together they are smaller than the process's memory. */
    uint64_t size = module->end - module->start;
    if (size > loader->process->memory_size - loader->bytes_copied)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s claims more bytes than %s has", name,
                    loader->process->backend->noun);
    loader->bytes_copied += size;
    uint8_t *bytes = malloc(size + 1);
    if (!bytes)
        return FAIL_NO_MEMORY(error);
    if (process_read(loader->process, module->start, bytes, size))
        return elf_adopt(name, (input){bytes, size, NULL}, &module->elf, error);
    free(bytes);
    return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s lacks a part of %s",
                loader->process->backend->noun, name);
}

static void give_up(module *module, module_loader *loader, const jitlamp_error *error)
{
    process_allocated(loader->process, error->status != JITLAMP_ERROR_NO_MEMORY);
    module->failure = process_format(loader->process, "%s", error->message);
    module->elf = NULL;
}

static const elf_file *open_original(module *module, module_loader *loader)
{
    if (module->was_opened)
        return module->elf;
    module->was_opened = true;
    jitlamp_error error;
    if (module->path ? open_file(module, loader->process, &error)
                     : copy_from_memory(module, loader, &error)) {
        elf_close(module->elf);
        give_up(module, loader, &error);
    }
    return module->elf;
}

/* A distribution's files are stripped, so the paths that were searched would open most reports.
 * They are given only to a user who has named a directory. That a library has no debug info is
 * usual, and shows in its frames. */
static void warn_briefly(const module *module, const module_loader *loader)
{
    program *program = &module->symbolizer->program;
    search *search = &program->search;
    search->options.warn = loader->options.warn;
    if (program_has_dwarf(program) || elf_find(program->elf, ".gopclntab")) /* Go's own lines */
        return;
    if (search->other_build)
        search_warn(search,
                    "%s has no debug info, so its frames have no lines; %s was found, but it is "
                    "from another build",
                    module->path, search->other_build);
    else if (module->kind == MODULE_PROGRAM && !module->omits_debug_hint)
        search_warn(search,
                    "%s has no debug info, so its frames have no lines; install its debug package, "
                    "or give --debug-file-directory or DEBUGINFOD_URLS",
                    module->path);
}

/* The file stays open after a failure, since its unwind table is in use. */
static jitlamp_symbolizer *read_symbols(module *module, module_loader *loader)
{
    jitlamp_symbolizer *symbolizer = calloc(1, sizeof *symbolizer);
    if (!process_allocated(loader->process, symbolizer))
        return NULL;
    symbolizer->resolver.program = &symbolizer->program;
    module->elf->root = loader->process->root;
    if (!program_adopt(&symbolizer->program, module->elf, &loader->options, NULL))
        return module->symbolizer = symbolizer;
    symbolizer->program.elf = NULL;
    jitlamp_symbolizer_close(symbolizer);
    return NULL;
}

static jitlamp_symbolizer *read_original(module *module, module_loader *loader)
{
    if (module->was_read)
        return module->symbolizer;
    module->was_read = true;
    if (module_is_named_elsewhere(module, loader) && open_original(module, loader))
        return read_symbols(module, loader);
    if (open_original(module, loader)) {
        jitlamp_program_options options = loader->options;
        bool is_program = module->kind == MODULE_PROGRAM;
        bool is_quiet =
            !debug_file_has_dwarf(module->elf) && !(is_program && options.debug_directories);
        if (is_quiet)
            options.warn = NULL;
        module->elf->root = loader->process->is_live ? loader->process->root : NULL;
        jitlamp_error error;
        if (symbolizer_adopt(module->elf, &options, &module->symbolizer, &error))
            give_up(module, loader, &error);
        else if (is_quiet && module->path)
            warn_briefly(module, loader);
    }
    const char *remedy = loader->process->is_live ? ""
                         : module->kind == MODULE_PROGRAM
                             ? "; if you have the program elsewhere, name it before the core"
                         : module->kind == MODULE_LIBRARY
                             ? "; if you have that build, put it beside the core"
                             : "";
    if (module->failure)
        process_warn(loader->process, "%s%s", module->failure, remedy);
    else if (module->kind == MODULE_LIBRARY && !module->has_headers)
        process_warn(loader->process, "%s lacks a library's build id, so %s is unchecked",
                     loader->process->backend->noun, module->path);
    return module->symbolizer;
}

const elf_file *module_open(module *module, module_loader *loader)
{
    if (module->original)
        open_original(module->original, loader);
    return module->original ? module->elf = module->original->elf : open_original(module, loader);
}

jitlamp_symbolizer *module_read(module *module, module_loader *loader)
{
    if (!module->original)
        return read_original(module, loader);
    module->symbolizer = read_original(module->original, loader);
    module->elf = module->original->elf;
    return module->symbolizer;
}

uint64_t module_hash_first_page(process *process, uint64_t start)
{
    uint8_t page[SMALLEST_PAGE];
    const region *region = process_region_at(process, start);
    return region && !(region->flags & PF_W) && process_read(process, start, page, sizeof page)
               ? XXH3_64bits(page, sizeof page)
               : 0;
}

bool module_is_in_place(const module *module, process *process)
{
    return module_hash_first_page(process, module->start) == module->first_page;
}

void module_close(module *module)
{
    free(module->parts);
    module->parts = NULL;
    if (module->symbolizer)
        jitlamp_symbolizer_close(module->symbolizer);
    else
        elf_close(module->elf);
}
