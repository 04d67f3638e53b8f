#include "tools/process/module_symbols.h"

size_t module_find_symbols(module *module, module_loader *loader, const char *const *names,
                           size_t count, jitlamp_range *found)
{
    const elf_file *elf = module_open(module, loader);
    size_t found_count = 0;
    elf_symbol symbol;
    memset(found, 0, count * sizeof *found);
    for (uint64_t index = 1; elf && found_count < count && elf_symbol_read(elf, index, &symbol);
         index++)
        for (size_t at = 0; symbol.section && at < count; at++)
            if (*names[at] == *symbol.name && !found[at].start && !strcmp(names[at], symbol.name)) {
                found[at] = (jitlamp_range){module->bias + symbol.address, symbol.size};
                found_count++;
            }
    return found_count;
}
