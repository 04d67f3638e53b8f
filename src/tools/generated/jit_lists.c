/* Only each object's section headers are read here, which is
 * what makes a report quick when there are many. */
#include "tools/generated/jit_lists.h"

#include "format/jit_interface.h"
#include "tools/generated/jit_descriptors.h"

#include <inttypes.h>
#include <xxhash.h>

enum {
    HASHED_BYTES = 512 << 10 /* from each end of an object */
};

typedef struct list_reader {
    jit_lists *lists;
    process *process;
    uint64_t walk; /* a hash of the entries and flaws so far */
    VECTOR(const char *) flaws;
    map seen;              /* descriptors and entries */
    uint64_t headers_left; /* objects do not overlap, so the size of memory bounds their sections */
} list_reader;

static void note_flaw(list_reader *reader, const char *message)
{
    if (reader->lists->interfaces)
        return;
    reader->walk = XXH3_64bits_withSeed(message, strlen(message), reader->walk);
    process_allocated(reader->process, VECTOR_PUSH(&reader->flaws, message));
}

#define WARN(reader, ...) note_flaw(reader, process_format_for_look((reader)->process, __VA_ARGS__))

/* A walk of a list that is changing meets entries that have just been freed. So in a live process
 * the flaws are damage only if the whole walk went the same way both times. */
static void report_flaws(list_reader *reader)
{
    jit_lists *lists = reader->lists;
    const baseline *before = lists->baseline;
    if (before && before->walk != reader->walk) {
        lists->was_changing |= reader->flaws.count || lists->objects.count != before->objects.count;
        return;
    }
    for (size_t at = 0; at < reader->flaws.count; at++)
        process_warn(reader->process, "%s", reader->flaws.items[at]);
}

/* False if it has been seen before. */
static bool see(list_reader *reader, uint64_t address)
{
    return !map_get(&reader->seen, address) &&
           process_allocated(reader->process, map_put(&reader->seen, address, 1));
}

static void add_code(list_reader *reader, const elf_section *section, uint32_t index)
{
    jit_lists *lists = reader->lists;
    listed_code code = {section->address, (uint32_t)lists->objects.count - 1, index};
    span range = {code.start, code.start + section->size, (uint32_t)lists->code.count, false};
    if (section->flags & SHF_EXECINSTR && range.start && range.end > range.start)
        process_allocated(reader->process,
                          VECTOR_PUSH(&lists->code, code) && VECTOR_PUSH(&lists->ranges, range));
}

static bool read_section(process *process, const elf_header *header, uint64_t address,
                         elf_section *section)
{
    uint8_t room[sizeof(Elf64_Shdr)];
    cursor entry = process_read_some(process, address, room, sizeof room);
    return elf_section_read(header, &entry, section);
}

/* Returns what is wrong with it, or NULL. */
static const char *read_object(list_reader *reader, listed_object object)
{
    uint8_t room[sizeof(Elf64_Ehdr)];
    cursor bytes = process_read_some(reader->process, object.start, room, sizeof room);
    if (cursor_left(&bytes) < sizeof room)
        return process_explain_absence(reader->process, object.start);
    elf_header header;
    if (elf_header_read(bytes, &header) || !header.is_64_bit)
        return "is not an ELF file";
    elf_section section;
    uint64_t offset = header.sections.offset, entry_size = header.sections.entry_size;
    uint64_t table = object.start + offset;
    if (!header.sections.count && offset && read_section(reader->process, &header, table, &section))
        elf_header_extend(&header, &section);
    uint64_t count = header.sections.count;
    if (object.size > reader->process->memory_size || count > reader->headers_left)
        return "claims more bytes than there are";
    if (offset > object.size || count > (object.size - offset) / entry_size)
        return "is cut short";
    reader->headers_left -= count;
    if (!process_allocated(reader->process, VECTOR_PUSH(&reader->lists->objects, object)))
        return NULL;
    for (uint32_t index = 1; index < count; index++) {
        if (!read_section(reader->process, &header, table + index * entry_size, &section))
            return "can only partly be read";
        add_code(reader, &section, index);
    }
    return NULL;
}

/* `from_each_end` is a number of bytes. The hash is never 0. */
static uint64_t hash_object(process *process, const listed_object *object, uint64_t from_each_end)
{
    uint8_t room[SMALLEST_PAGE];
    uint64_t hash = object->size;
    for (uint64_t at = 0; at < object->size; at += sizeof room) {
        if (at == from_each_end && object->size - at > from_each_end)
            at = object->size - from_each_end;
        size_t count = object->size - at < sizeof room ? object->size - at : sizeof room;
        cursor bytes = process_read_some(process, object->start + at, room, count);
        hash = XXH3_64bits_withSeed(room, cursor_left(&bytes), hash);
    }
    return hash | 1;
}

/* It is checked at every sample, so it covers only the object's ends, which have its headers and
 * its strings. jitlamp gives the entry a new revision at any change. Other JITs have some constant
 * in that word, and never change an object. */
static uint64_t stamp_object(process *process, const listed_object *object)
{
    uint64_t revision = 0;
    process_read_word(process, object->entry + offsetof(jit_listed_entry, revision), &revision);
    return hash_mix(hash_object(process, object, SMALLEST_PAGE) + revision, object->start) | 1;
}

static void read_entry(list_reader *reader, uint64_t address, const jit_code_entry *entry)
{
    listed_object object = {(uintptr_t)entry->symfile_addr, entry->symfile_size, .entry = address};
    reader->walk = hash_mix(hash_mix(reader->walk, address), object.start);
    if (reader->lists->interfaces)
        object.stamp = stamp_object(reader->process, &object);
    const char *flaw = read_object(reader, object);
    if (flaw)
        WARN(reader, "the JIT's object at 0x%" PRIx64 " %s, so its code has no names", object.start,
             flaw);
}

/* Returns whether it reached the end. */
static bool walk_forward(list_reader *reader, uint64_t address)
{
    jit_code_entry entry;
    for (size_t count = 0; address; address = (uintptr_t)entry.next_entry, count++) {
        const char *flaw = !process_read(reader->process, address, &entry, sizeof entry)
                               ? process_explain_absence(reader->process, address)
                           : !see(reader, address) ? "has come before"
                                                   : NULL;
        if (flaw) {
            WARN(reader,
                 "the list of generated code stops after %zu entries: the next, at 0x%" PRIx64
                 ", %s",
                 count, address, flaw);
            return false;
        }
        read_entry(reader, address, &entry);
    }
    return true;
}

/* jitlamp's part of a list has a known end, from which the entries past a break can be reached. */
static void walk_back(list_reader *reader, uint64_t state, bool is_explained)
{
    uint64_t address = 0;
    size_t count = 0;
    process_read_word(reader->process, state + offsetof(jit_extension_state, last_anchor),
                      &address);
    for (jit_code_entry entry; process_read(reader->process, address, &entry, sizeof entry) &&
                               entry.symfile_addr && see(reader, address);
         address = (uintptr_t)entry.prev_entry, count++)
        read_entry(reader, address, &entry);
    if (count)
        WARN(reader, "%s%zu more entries were found from the end of the list",
             is_explained ? "" : "the list of generated code ends early; ", count);
}

static bool read_list(list_reader *reader, uint64_t address)
{
    jit_descriptor descriptor;
    if (!see(reader, address))
        return true;
    if (!process_read(reader->process, address, &descriptor, sizeof descriptor)) {
        WARN(reader, "the head of the list of generated code, at 0x%" PRIx64 ", %s", address,
             process_explain_absence(reader->process, address));
        return false;
    }
    return walk_forward(reader, (uintptr_t)descriptor.first_entry);
}

/* A hidden descriptor can be found only while its list has an entry, so that search is repeated. */
static jit_interface find_interface(jit_lists *lists, module *file, module_loader *loader,
                                    bool may_search)
{
    process *process = loader->process;
    jit_interface once, *found = &once;
    if (!lists->interfaces) {
        once = jit_interface_of(file, loader);
    } else if (!(found = (jit_interface *)map_get(lists->interfaces, (uintptr_t)file))) {
        once = jit_interface_of(file, loader);
        found = arena_copy(&process->arena, &once, sizeof once);
        if (!process_allocated(
                process, found && map_put(lists->interfaces, (uintptr_t)file, (uintptr_t)found)))
            return once;
    }
    if (may_search)
        jit_interface_search(found, file, process);
    return *found;
}

static void read_lists(jit_lists *lists, modules *modules, baseline *taken)
{
    process *process = modules->loader.process;
    list_reader reader = {lists, process,
                          .headers_left = process->memory_size / sizeof(Elf64_Shdr)};
    VECTOR(uint64_t) states = {0};
    bool is_whole = true, may_search = modules_have_other_code(modules);
    for (size_t at = 0; at < modules->files.count; at++) {
        jit_interface found =
            find_interface(lists, modules->files.items[at], &modules->loader, may_search);
        if (found.descriptor)
            is_whole &= read_list(&reader, found.descriptor);
        if (found.state)
            process_allocated(process, VECTOR_PUSH(&states, found.state));
    }
    for (size_t at = 0; at < states.count; at++)
        walk_back(&reader, states.items[at], !is_whole);
    free(states.items);
    if (taken)
        taken->walk = reader.walk;
    else
        report_flaws(&reader);
    free(reader.flaws.items);
    map_release(&reader.seen);
}

void jit_lists_read(jit_lists *lists, modules *modules, const baseline *baseline)
{
    lists->baseline = baseline;
    read_lists(lists, modules, NULL);
    process_allocated(modules->loader.process, spans_settle(&lists->ranges, SPAN_SHORTEST));
}

static module module_of(const listed_object *object)
{
    return (module){
        .kind = MODULE_GENERATED, .start = object->start, .end = object->start + object->size};
}

/* A relocatable object's symbols do not give their addresses by themselves. */
static bool next_symbol(const elf_file *elf, uint32_t *index, elf_symbol *symbol, uint64_t *hash)
{
    if (!elf || elf->type == ET_REL || !++*index || !elf_symbol_read(elf, *index, symbol))
        return false;
    *hash = XXH3_64bits_withSeed(symbol->name, strlen(symbol->name),
                                 hash_mix(symbol->address, symbol->size));
    return true;
}

static void note_symbols(baseline *baseline, modules *modules, const listed_object *object)
{
    module copy = module_of(object);
    const elf_file *elf = module_open(&copy, &modules->loader);
    elf_symbol symbol;
    uint64_t hash;
    for (uint32_t index = 0; next_symbol(elf, &index, &symbol, &hash);)
        process_allocated(modules->loader.process, map_put(&baseline->symbols, hash, 1));
    module_close(&copy);
}

void jit_lists_take_baseline(baseline *baseline, modules *modules)
{
    process *process = modules->loader.process;
    jit_lists lists = {0};
    read_lists(&lists, modules, baseline);
    for (size_t at = 0; at < lists.objects.count; at++) {
        const listed_object *object = &lists.objects.items[at];
        process_allocated(process, map_put(&baseline->objects, object->start,
                                           hash_object(process, object, HASHED_BYTES)));
        if (baseline->wants_symbols)
            note_symbols(baseline, modules, object);
    }
    jit_lists_release(&lists);
}

/* What is left of an object that was freed during the walk can claim any address, a file's too. */
static bool has_changed(jit_lists *lists, modules *modules, listed_object *object)
{
    if (!lists->baseline || object->module || object->has_changed)
        return object->has_changed;
    object->has_changed = map_get(&lists->baseline->objects, object->start) !=
                          hash_object(modules->loader.process, object, HASHED_BYTES);
    lists->was_changing |= object->has_changed;
    return object->has_changed;
}

void jit_lists_release(jit_lists *lists)
{
    for (size_t at = 0; at < lists->objects.count; at++)
        if (lists->objects.items[at].module) {
            module_close(lists->objects.items[at].module);
            free(lists->objects.items[at].module);
        }
    free(lists->objects.items);
    free(lists->code.items);
    free(lists->ranges.items);
}

static bool are_same(const jit_lists *one, const jit_lists *other)
{
    bool is_same = one->objects.count == other->objects.count;
    for (size_t at = 0; is_same && at < one->objects.count; at++)
        is_same = !one->objects.items[at].has_changed &&
                  one->objects.items[at].entry == other->objects.items[at].entry &&
                  one->objects.items[at].stamp == other->objects.items[at].stamp;
    return is_same;
}

bool jit_lists_follow(jit_lists *lists, modules *modules, map *interfaces)
{
    jit_lists now = {.interfaces = interfaces};
    jit_lists_read(&now, modules, NULL);
    bool is_same = are_same(lists, &now);
    jit_lists_release(is_same ? &now : lists);
    if (is_same)
        return false;
    *lists = now;
    modules->loader.bytes_copied = 0;
    return true;
}

static listed_object *object_at(const jit_lists *lists, uint64_t address)
{
    const span *range = spans_find(&lists->ranges, address);
    return range ? &lists->objects.items[lists->code.items[range->value].object] : NULL;
}

uint64_t jit_lists_stamp_at(const jit_lists *lists, uint64_t address)
{
    const listed_object *object = object_at(lists, address);
    return object && !object->has_changed ? object->stamp : 0;
}

static bool heads_a_list(const jit_lists *lists, process *process, uint64_t entry)
{
    for (size_t at = 0; at < lists->interfaces->capacity; at++) {
        const jit_interface *found = (const jit_interface *)lists->interfaces->slots[at].value;
        uint64_t first;
        if (found && found->descriptor &&
            process_read_word(process, found->descriptor + offsetof(jit_descriptor, first_entry),
                              &first) &&
            first == entry)
            return true;
    }
    return false;
}

static bool is_listed(const jit_lists *lists, process *process, const listed_object *object)
{
    jit_code_entry entry, before;
    if (!process_read(process, object->entry, &entry, sizeof entry) ||
        (uintptr_t)entry.symfile_addr != object->start || entry.symfile_size != object->size)
        return false;
    return (process_read(process, (uintptr_t)entry.prev_entry, &before, sizeof before) &&
            (uintptr_t)before.next_entry == object->entry) ||
           heads_a_list(lists, process, object->entry);
}

void jit_lists_check(jit_lists *lists, process *process, uint64_t address)
{
    listed_object *object = object_at(lists, address);
    if (object && !object->has_changed)
        object->has_changed =
            !is_listed(lists, process, object) || stamp_object(process, object) != object->stamp;
}

/* LLVM's objects are relocatable ones with the sections' addresses filled in, and the reader lays
 * those out afresh. So an address goes by its section. */
module_address jit_lists_find(jit_lists *lists, modules *modules, uint64_t address)
{
    const span *range = spans_find(&lists->ranges, address);
    if (!range)
        return (module_address){0};
    const listed_code *code = &lists->code.items[range->value];
    listed_object *object = &lists->objects.items[code->object];
    process *process = modules->loader.process;
    if (has_changed(lists, modules, object))
        return (module_address){0};
    if (!object->module) {
        object->module = malloc(sizeof(module));
        if (!process_allocated(process, object->module))
            return (module_address){0};
        *object->module = module_of(object);
    }
    const elf_file *elf = module_open(object->module, &modules->loader);
    if (elf && code->section < elf->section_count)
        address += elf->sections[code->section].address - code->start;
    return (module_address){object->module, address};
}

/* The copy may be torn, so nothing but the symbol is taken from it. */
bool jit_lists_find_lasting(jit_lists *lists, modules *modules, uint64_t address, logged_code *code)
{
    const listed_object *object = object_at(lists, address);
    if (!object || !lists->baseline || !lists->baseline->symbols.count)
        return false;
    module copy = module_of(object);
    module_loader loader = modules->loader; /* the copy is not kept, so it is not counted */
    const elf_file *elf = module_open(&copy, &loader);
    elf_symbol symbol;
    uint64_t hash;
    bool is_found = false;
    for (uint32_t index = 0; !is_found && next_symbol(elf, &index, &symbol, &hash);)
        is_found = address - symbol.address < symbol.size && *symbol.name &&
                   map_get(&lists->baseline->symbols, hash);
    if (is_found)
        *code = (logged_code){.start = symbol.address,
                              .size = symbol.size,
                              .name = process_format(modules->loader.process, "%s", symbol.name)};
    module_close(&copy);
    return is_found;
}
