/* The lists of the GDB JIT interface. Only each object's section headers are read here, which is
 * what makes a report quick when there are many. */
#include "format/jit_interface.h"
#include "tools/crash/process.h"

#include <inttypes.h>

typedef struct list_reader {
    process *process;
    const core *core;
    gaps *gaps;
    map seen;              /* descriptors and entries */
    uint64_t headers_left; /* objects do not overlap, so the core's size bounds their sections */
} list_reader;

/* False if it has been seen before. */
static bool see(list_reader *reader, uint64_t address)
{
    return !map_get(&reader->seen, address) &&
           gaps_got(reader->gaps, map_put(&reader->seen, address, 1));
}

static void add_code(list_reader *reader, const Elf64_Shdr *section, uint32_t index)
{
    process *process = reader->process;
    listed_code code = {section->sh_addr, (uint32_t)process->objects.count - 1, index};
    span range = {code.start, code.start + section->sh_size, (uint32_t)process->code.count, false};
    if (section->sh_flags & SHF_EXECINSTR && range.start && range.end > range.start)
        gaps_got(reader->gaps,
                 VECTOR_PUSH(&process->code, code) && VECTOR_PUSH(&process->generated, range));
}

/* Returns what is wrong with it, or NULL. */
static const char *read_object(list_reader *reader, listed_object object)
{
    Elf64_Ehdr header;
    Elf64_Shdr section;
    if (!core_read(reader->core, object.start, &header, sizeof header))
        return core_explain_absence(reader->core, object.start);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return "is not an ELF file";
    uint64_t table = object.start + header.e_shoff, count = header.e_shnum;
    if (!count && header.e_shoff && core_read(reader->core, table, &section, sizeof section))
        count = section.sh_size;
    if (object.size > reader->core->input.size || count > reader->headers_left)
        return "claims more bytes than the core has";
    if (header.e_shoff > object.size || count > (object.size - header.e_shoff) / sizeof section)
        return "is cut short";
    reader->headers_left -= count;
    if (!gaps_got(reader->gaps, VECTOR_PUSH(&reader->process->objects, object)))
        return NULL;
    for (uint32_t index = 1; index < count; index++) {
        if (!core_read(reader->core, table + index * sizeof section, &section, sizeof section))
            return "is only partly in the core";
        add_code(reader, &section, index);
    }
    return NULL;
}

static void read_entry(list_reader *reader, const jit_code_entry *entry)
{
    listed_object object = {(uintptr_t)entry->symfile_addr, entry->symfile_size, NULL};
    const char *flaw = read_object(reader, object);
    if (flaw)
        gaps_add(reader->gaps, "the JIT's object at 0x%" PRIx64 " %s, so its code has no names",
                 object.start, flaw);
}

/* Returns whether it reached the end. */
static bool walk_forward(list_reader *reader, uint64_t address)
{
    jit_code_entry entry;
    for (size_t count = 0; address; address = (uintptr_t)entry.next_entry, count++) {
        const char *flaw = !core_read(reader->core, address, &entry, sizeof entry)
                               ? core_explain_absence(reader->core, address)
                           : !see(reader, address) ? "has come before"
                                                   : NULL;
        if (flaw) {
            gaps_add(reader->gaps,
                     "the list of generated code stops after %zu entries: the next, at 0x%" PRIx64
                     ", %s",
                     count, address, flaw);
            return false;
        }
        read_entry(reader, &entry);
    }
    return true;
}

/* jitlamp's part of a list has a known end, from which the entries past a break can be reached. */
static void walk_back(list_reader *reader, uint64_t state, bool is_explained)
{
    uint64_t address = 0;
    size_t count = 0;
    core_read_word(reader->core, state + offsetof(jit_extension_state, last_anchor), &address);
    for (jit_code_entry entry; core_read(reader->core, address, &entry, sizeof entry) &&
                               entry.symfile_addr && see(reader, address);
         address = (uintptr_t)entry.prev_entry, count++)
        read_entry(reader, &entry);
    if (count)
        gaps_add(reader->gaps, "%s%zu more entries were found from the end of the list",
                 is_explained ? "" : "the list of generated code ends early; ", count);
}

static bool read_list(list_reader *reader, uint64_t address)
{
    jit_descriptor descriptor;
    if (!see(reader, address))
        return true;
    if (!core_read(reader->core, address, &descriptor, sizeof descriptor)) {
        gaps_add(reader->gaps, "the head of the list of generated code, at 0x%" PRIx64 ", %s",
                 address, core_explain_absence(reader->core, address));
        return false;
    }
    return walk_forward(reader, (uintptr_t)descriptor.first_entry);
}

typedef struct interface {
    uint64_t descriptor;
    uint64_t state;
} interface;

static interface find_interface(const elf_file *elf, uint64_t bias)
{
    interface found = {0};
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

static interface interface_of(module *file, module_source *source)
{
    const elf_file *elf = file->path ? module_open(file, source) : NULL;
    interface found = find_interface(elf, file->bias);
    /* A stripped program may have it only in its debug file. */
    if (!found.descriptor && file->kind == MODULE_PROGRAM && module_read(file, source) &&
        file->symbolizer->program.debug_elf)
        found = find_interface(program_fullest_symbols(&file->symbolizer->program), file->bias);
    return found;
}

void process_read_code_lists(process *process)
{
    const core *core = process->source.core;
    list_reader reader = {process, core, process->source.gaps,
                          .headers_left = core->input.size / sizeof(Elf64_Shdr)};
    VECTOR(uint64_t) states = {0};
    bool is_whole = true;
    for (size_t at = 0; at < process->files.count; at++) {
        interface found = interface_of(&process->files.items[at], &process->source);
        if (found.descriptor)
            is_whole &= read_list(&reader, found.descriptor);
        if (found.state)
            gaps_got(reader.gaps, VECTOR_PUSH(&states, found.state));
    }
    for (size_t at = 0; at < states.count; at++)
        walk_back(&reader, states.items[at], !is_whole);
    free(states.items);
    map_release(&reader.seen);
    gaps_got(reader.gaps, spans_settle(&process->generated, SPAN_SHORTEST));
}
