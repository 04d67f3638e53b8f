/* Each worker numbers strings by their addresses. One pass over the units, in the file's order,
 * then numbers them by their text, which removes every trace of who scanned what. */
#include "tools/export/lldb_names.h"

#include "containers/keyed.h"
#include "tools/dwarf/scan.h"
#include "tools/export/lldb_select.h"

enum {
    LANGUAGE_OBJECTIVE_C = 0x10,
    LANGUAGE_OBJECTIVE_C_PLUS_PLUS = 0x11
};

typedef struct lldb_collector {
    lldb_selector selector;
    VECTOR(lldb_unit) units;
    uint32_t *numbers; /* for each of the selector's names, its final index + 1 */
    char apart[64];    /* from the next worker's cache lines */
} lldb_collector;

typedef struct lldb_collection {
    const program *program;
    lldb_collector *collectors;
    lldb_methods methods;
    map by_hash; /* to an index + 1; a second name with one hash takes the next key */
} lldb_collection;

static uint64_t index_of(const unit_header *header)
{
    return (uint64_t)(header - header->file->units.items);
}

static void visit(scan *scan, void *context, unsigned worker, const unit *unit,
                  jitlamp_error *fault)
{
    (void)scan;
    lldb_collection *collection = context;
    lldb_collector *collector = &collection->collectors[worker];
    lldb_selector *selector = &collector->selector;
    const unit_header *header = unit->header;
    lldb_unit found = {.order = index_of(header) << 32, .header = header, .worker = worker};
    if (unit->file != collection->program->dwarf) {
        found.skeleton = header_is_of_type(header) ? unit->file->skeleton : header->partner;
        uint64_t major = found.skeleton ? index_of(found.skeleton) : UINT32_MAX;
        found.order = major << 32 | (header_is_of_type(header) ? index_of(header) + 1 : 0);
    }
    /* A skeleton comes here only if its split unit is missing, and then lldb takes nothing. */
    found.lacks_split = unit->split_name != NULL;
    if (!found.lacks_split) {
        lldb_select(selector, unit, fault);
        found.is_whole = !fault->status;
        found.is_objective_c = unit->language == LANGUAGE_OBJECTIVE_C ||
                               unit->language == LANGUAGE_OBJECTIVE_C_PLUS_PLUS;
        found.needs_scan = selector->needs_scan;
        found.record_count = selector->records.count;
    }
    size_t bytes = found.record_count * sizeof *found.records;
    if (bytes && (found.records = malloc(bytes)))
        memcpy(found.records, selector->records.items, bytes);
    if ((bytes && !found.records) || !VECTOR_PUSH(&collector->units, found)) {
        free(found.records);
        (void)FAULT_NO_MEMORY(fault);
    }
}

/* Returns the index + 1, or 0 when memory has run out. */
static uint32_t number_name(lldb_collection *collection, lldb_names *names, lldb_name name)
{
    const contents *strings = &collection->program->dwarf->sections[SECTION_STR];
    uint64_t key = name.hash;
    for (uint64_t number; (number = map_get(&collection->by_hash, key)); key++) {
        lldb_name *known = &names->names.items[number - 1];
        if (known->text != name.text &&
            (known->length != name.length || memcmp(known->text, name.text, name.length) != 0))
            continue;
        if ((uintptr_t)known->text - (uintptr_t)strings->data >= strings->size)
            known->text = name.text;
        return (uint32_t)number;
    }
    return names->names.count < UINT32_MAX && VECTOR_PUSH(&names->names, name) &&
                   map_put(&collection->by_hash, key, names->names.count)
               ? (uint32_t)names->names.count
               : 0;
}

static bool merge(lldb_collection *collection, unsigned workers, lldb_names *names)
{
    for (unsigned worker = 0; worker < workers; worker++) {
        lldb_collector *collector = &collection->collectors[worker];
        collector->numbers = calloc(collector->selector.names.count + 1, sizeof(uint32_t));
        if (!collector->numbers || !VECTOR_RESERVE(&names->units, collector->units.count))
            return false;
        while (collector->units.count)
            names->units.items[names->units.count++] =
                collector->units.items[--collector->units.count];
    }
    if (!keyed_sort(names->units.items, names->units.count, sizeof(lldb_unit)))
        return false;
    for (size_t index = 0; index < names->units.count; index++) {
        const lldb_unit *unit = &names->units.items[index];
        const lldb_collector *collector = &collection->collectors[unit->worker];
        for (size_t at = 0; at < unit->record_count; at++) {
            uint32_t *name = &unit->records[at].name, *number = &collector->numbers[*name];
            if (!*number)
                *number = number_name(collection, names, collector->selector.names.items[*name]);
            if (!*number)
                return false;
            *name = *number - 1;
        }
    }
    return true;
}

/* Returns NULL, or why no index can serve lldb. */
static const char *obstacle(const dwarf_file *dwarf)
{
    if (!dwarf->units.count)
        return "it has no debug info";
    if (dwarf->is_split)
        return "it is split debug info; index the program that it belongs to";
    if (dwarf->elf->type == ET_REL)
        return "it is not linked yet";
    if (elf_find(dwarf->elf, ".gnu_debugaltlink") || elf_find(dwarf->elf, ".debug_sup"))
        return "dwz has moved part of it to an alternate file, which lldb does not read";
    return NULL;
}

jitlamp_status lldb_names_collect(lldb_names *names, program *program,
                                  const export_request *request, lldb_rules rules,
                                  jitlamp_error *error)
{
    const char *reason = obstacle(program->dwarf);
    if (reason)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "cannot index %s for lldb: %s",
                    program->dwarf->elf->path, reason);
    unsigned workers = workers_for(request->threads);
    lldb_collection collection = {.program = program,
                                  .collectors = calloc(workers, sizeof(lldb_collector)),
                                  .methods.lock = PTHREAD_MUTEX_INITIALIZER};
    if (!collection.collectors)
        return FAIL_NO_MEMORY(error);
    for (unsigned worker = 0; worker < workers; worker++)
        collection.collectors[worker].selector =
            (lldb_selector){.rules = rules, .methods = &collection.methods};
    jitlamp_status status =
        scan_program(program, workers, request->progress, visit, &collection, error);
    if (!status && !merge(&collection, workers, names))
        status = FAIL_NO_MEMORY(error);
    for (unsigned worker = 0; worker < workers; worker++) {
        lldb_collector *collector = &collection.collectors[worker];
        for (size_t at = 0; at < collector->units.count; at++)
            free(collector->units.items[at].records);
        free(collector->units.items);
        free(collector->numbers);
        lldb_selector_release(&collector->selector);
    }
    free(collection.collectors);
    lldb_methods_release(&collection.methods);
    map_release(&collection.by_hash);
    return status;
}

void lldb_names_release(lldb_names *names)
{
    for (size_t at = 0; at < names->units.count; at++)
        free(names->units.items[at].records);
    free(names->units.items);
    free(names->names.items);
}
