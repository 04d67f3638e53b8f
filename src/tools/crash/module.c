#include "tools/crash/module.h"

#include "base/status.h"
#include "tools/elf/debug_file.h"

#include <inttypes.h>
#include <sys/stat.h>

const char *module_source_path(module_source *source, const char *path)
{
    static const char mark[] = " (deleted)";
    size_t length = strlen(path), mark_length = strlen(mark);
    if (length > mark_length && !strcmp(path + length - mark_length, mark))
        length -= mark_length;
    return gaps_format(source->gaps, "%s%.*s", source->sysroot ? source->sysroot : "", (int)length,
                       path);
}

static jitlamp_status open_library(module *module, module_source *source, jitlamp_error *error)
{
    const char *path = module_source_path(source, module->path);
    struct stat about;
    /* Opening a device can have effects. */
    if (!stat(path, &about) && file_require_regular(path, about.st_mode, error))
        return JITLAMP_ERROR_BAD_FILE;
    jitlamp_status status = elf_open(path, &module->elf, error);
    if (status)
        return status;
    loaded_headers headers;
    module->is_unchecked = !loaded_headers_read(core_cursor(source->core, module->start), &headers);
    if (!module->is_unchecked) {
        if (!loaded_headers_match(&headers, module->elf, error))
            return JITLAMP_ERROR_BAD_FILE;
    } else if (!loaded_headers_read(input_cursor(&module->elf->input), &headers)) {
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s is not a library", path);
    }
    module->bias = module->start - headers.first_address;
    return JITLAMP_OK;
}

static jitlamp_status copy_from_core(module *module, module_source *source, jitlamp_error *error)
{
    const char *name =
        module->kind == MODULE_VDSO
            ? "the vDSO"
            : gaps_format(source->gaps, "the JIT's object at 0x%" PRIx64, module->start);
    /* Objects do not overlap, so together they are smaller than the core. */
    uint64_t size = module->end - module->start;
    if (size > source->core->input.size - source->bytes_copied)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s claims more bytes than the core has", name);
    source->bytes_copied += size;
    uint8_t *bytes = malloc(size + 1);
    if (!bytes)
        return FAIL_NO_MEMORY(error);
    if (core_read(source->core, module->start, bytes, size))
        return elf_adopt(name, (input){bytes, size, false}, &module->elf, error);
    free(bytes);
    return FAIL(error, JITLAMP_ERROR_BAD_FILE, "the core lacks a part of %s", name);
}

static void give_up(module *module, module_source *source, const jitlamp_error *error)
{
    gaps_got(source->gaps, error->status != JITLAMP_ERROR_NO_MEMORY);
    module->failure = gaps_format(source->gaps, "%s", error->message);
    module->elf = NULL;
}

const elf_file *module_open(module *module, module_source *source)
{
    if (module->was_opened)
        return module->elf;
    module->was_opened = true;
    jitlamp_error error;
    if (module->path ? open_library(module, source, &error)
                     : copy_from_core(module, source, &error)) {
        elf_close(module->elf);
        give_up(module, source, &error);
    }
    return module->elf;
}

jitlamp_symbolizer *module_read(module *module, module_source *source)
{
    if (module->was_read)
        return module->symbolizer;
    module->was_read = true;
    if (module_open(module, source)) {
        /* That a library has no debug info is usual, and shows in its frames. */
        jitlamp_program_options options = source->options;
        if (module->kind != MODULE_PROGRAM && !debug_file_has_dwarf(module->elf))
            options.warn = NULL;
        jitlamp_error error;
        if (symbolizer_adopt(module->elf, &options, &module->symbolizer, &error))
            give_up(module, source, &error);
    }
    if (module->failure)
        gaps_add(source->gaps, "%s", module->failure);
    else if (module->is_unchecked)
        gaps_add(source->gaps, "the core lacks a library's build id, so %s is unchecked",
                 module->path);
    return module->symbolizer;
}

void module_close(module *module)
{
    for (unsigned kind = 0; kind < UNWIND_TABLE_KINDS; kind++)
        unwind_table_close(&module->tables[kind]);
    free(module->parts.items);
    if (module->symbolizer)
        jitlamp_symbolizer_close(module->symbolizer);
    else
        elf_close(module->elf);
}
