#include "tools/generated/jit_descriptors.h"

#include "format/jit_interface.h"
#include "tools/generated/runtimes.h"

static jit_interface find_interface(const elf_file *elf, uint64_t bias)
{
    jit_interface found = {0};
    elf_symbol symbol;
    for (uint32_t index = 1; elf && index && elf_symbol_read(elf, index, &symbol); index++) {
        if (!symbol.section || symbol.type == STT_FUNC)
            continue;
        /* A static table may give it with its version. */
        size_t length = strlen("__jit_debug_descriptor");
        if (!strncmp(symbol.name, "__jit_debug_descriptor", length) &&
            (!symbol.name[length] || symbol.name[length] == '@'))
            found.descriptor = symbol.address + bias;
        else if (!strcmp(symbol.name, "jitlamp_debugger_state"))
            found.state = symbol.address + bias;
    }
    return found;
}

static bool leads_to_object(process *process, uint64_t address)
{
    jit_descriptor descriptor;
    jit_code_entry entry;
    char magic[SELFMAG];
    return process_read(process, address, &descriptor, sizeof descriptor) &&
           descriptor.version == 1 && descriptor.action_flag <= JIT_UNREGISTER &&
           process_read(process, (uintptr_t)descriptor.first_entry, &entry, sizeof entry) &&
           !entry.prev_entry && entry.symfile_size >= sizeof(Elf64_Ehdr) &&
           process_read(process, (uintptr_t)entry.symfile_addr, magic, sizeof magic) &&
           !memcmp(magic, ELFMAG, SELFMAG);
}

/* Only a debug file names a hidden descriptor, and opening every library's would be slow. There is
 * no need: in its file a descriptor is a version of 1 and then zeros, and in memory nothing else of
 * that form leads to a list of ELF files. */
static uint64_t search_data(const elf_file *elf, uint64_t bias, process *process)
{
    static const jit_descriptor initial = {.version = 1};
    const elf_section *data = elf_find(elf, ".data");
    if (!data)
        return 0;
    cursor bytes = elf_cursor(elf, data);
    for (uint64_t at = -data->address % 8; at + sizeof initial <= cursor_left(&bytes); at += 8)
        if (!memcmp(bytes.at + at, &initial, sizeof initial) &&
            leads_to_object(process, data->address + bias + at))
            return data->address + bias + at;
    return 0;
}

jit_interface jit_interface_of(module *file, module_loader *loader)
{
    const elf_file *elf = file->path ? module_open(file, loader) : NULL;
    jit_interface found = find_interface(elf, file->bias);
    /* The program's debug file is worth opening, since it will have frames. */
    if (!found.descriptor && file->kind == MODULE_PROGRAM &&
        !module_is_named_elsewhere(file, loader) && module_read(file, loader) &&
        file->symbolizer->program.debug_elf)
        found = find_interface(program_fullest_symbols(&file->symbolizer->program), file->bias);
    const jit_runtime *runtime = found.descriptor ? runtime_in(file, loader) : NULL;
    if (runtime && runtime->traits & RUNTIME_HAS_OWN_FORMAT)
        return (jit_interface){.is_foreign = true};
    return found;
}

void jit_interface_search(jit_interface *found, const module *file, process *process)
{
    if (!found->descriptor && !found->is_foreign && file->elf)
        found->descriptor = search_data(file->elf, file->bias, process);
}
