#include "tools/stacks/globals.h"

#include <inttypes.h>

static uint64_t find_in_file(const elf_file *file, const char *name)
{
    size_t length = strlen(name);
    elf_symbol symbol;
    for (uint32_t index = 1; index && elf_symbol_read(file, index, &symbol); index++)
        if (symbol.section && symbol.type == STT_OBJECT && !strncmp(symbol.name, name, length) &&
            (!symbol.name[length] || symbol.name[length] == '@'))
            return symbol.address;
    return 0;
}

uint64_t global_address(const module *module, const char *name)
{
    if (!module || !module->symbolizer)
        return 0;
    const program *program = &module->symbolizer->program;
    uint64_t address = find_in_file(program->elf, name);
    if (!address && program_fullest_symbols(program) != program->elf)
        address = find_in_file(program_fullest_symbols(program), name);
    return address ? address + module->bias : 0;
}

/* A module's range ends with what comes from its file, and its zeroed variables lie after that. */
static module *module_before(const modules *modules, uint64_t address)
{
    size_t low = 0;
    for (size_t high = modules->files.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (modules->files.items[middle]->start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? modules->files.items[low - 1] : NULL;
}

static bool is_in_segment(const module *module, uint64_t address)
{
    cursor entries = module->headers.segments;
    for (elf_segment segment; elf_segment_read(&module->headers.file, &entries, &segment);)
        if (segment.type == PT_LOAD &&
            address - module->bias - segment.address < segment.memory_size)
            return true;
    return false;
}

const char *global_name(modules *modules, uint64_t address)
{
    process *process = modules->loader.process;
    module *module = module_before(modules, address);
    if (!module || (module->has_headers && !is_in_segment(module, address)) ||
        !module_open(module, &modules->loader) || !module_read(module, &modules->loader))
        return NULL;
    jitlamp_error fault = {0};
    const symbol_table *table = symbolizer_symbols(module->symbolizer, &fault);
    const loaded_symbol *symbol =
        process_allocated(process, table) ? symbol_table_find(table, address - module->bias) : NULL;
    if (!symbol || !symbol->size)
        return NULL;
    const char *name = demangle(&module->symbolizer->demangler, symbol->name);
    uint64_t offset = address - module->bias - symbol->address;
    if (!process_allocated(process, name) || !offset)
        return name;
    return process_format(process, "%s+%" PRIu64, name, offset);
}
