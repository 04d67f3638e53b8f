#include "tools/index/collect.h"

#include "containers/prefetch.h"
#include "tools/dwarf/address_zero.h"
#include "tools/dwarf/identity.h"
#include "tools/dwarf/ranges.h"
#include "tools/dwarf/scan.h"
#include "tools/index/paths.h"
#include "tools/index/scopes.h"

enum {
    ALWAYS_WANTED = ROLE_NAMESPACE | ROLE_CODE | ROLE_LABEL | ROLE_STORED | ROLE_IMPORT,
    ORIGIN_SLOTS = 4096,
    LOOKAHEAD = 16 /* candidates, whose entries are fetched early */
};

/* A function is inlined many times, and is resolved once. */
typedef struct known_origin {
    entry_position position;
    uint64_t symbol;
} known_origin;

typedef struct symbol_collector {
    _Alignas(64) symbol_records *records;
    const aliases *aliases;
    found_symbol latest;
    scopes scopes;
    paths paths;
    compiler_folds folds;
    VECTOR(bool) dropped;
    VECTOR(uint32_t) candidates;
    known_origin origins[ORIGIN_SLOTS];
} symbol_collector;

typedef struct symbol_collection {
    shared_views views;
    symbol_collector collectors[];
} symbol_collection;

/* The symbol's key, or 0 if the entry has no name. */
static uint64_t add_symbol(symbol_collector *self, uint32_t node, const entry *entry,
                           jitlamp_symbol_kind kind, jitlamp_error *fault)
{
    identity identity;
    if (!identity_resolve(&self->scopes.own.unit, entry, &identity, fault) ||
        (!identity.name && (!identity.linkage_name || kind == JITLAMP_SYMBOL_TYPE)))
        return 0;
    found_symbol symbol = {
        .kind = kind,
        .scope = scopes_record(&self->scopes, self->records, identity.home, node, fault),
        .name = identity.name ? identity.name : identity.linkage_name,
        .linkage_name = identity.linkage_name,
        .line = identity.line};
    symbol.path =
        paths_record(&self->paths, self->records, identity.file_owner, identity.file, fault);
    self->latest = symbol;
    return fault->status ? 0 : records_add_symbol(self->records, &symbol, fault);
}

static uint64_t add_origin(symbol_collector *self, uint32_t node, const entry *entry,
                           jitlamp_error *fault)
{
    entry_position origin;
    if (entry_has(entry, SLOT_NAME) || entry_has(entry, SLOT_LINKAGE_NAME) ||
        entry_has(entry, SLOT_DECL_FILE) || entry_has(entry, SLOT_DECL_LINE) ||
        !entry_reference(&self->scopes.own.unit, entry, SLOT_ORIGIN, &origin, fault))
        return add_symbol(self, node, entry, JITLAMP_SYMBOL_INLINED, fault);
    known_origin *known = &self->origins[hash_mix(0, origin.offset) % ORIGIN_SLOTS];
    if (known->position.header != origin.header || known->position.offset != origin.offset ||
        !known->symbol)
        *known =
            (known_origin){origin, add_symbol(self, node, entry, JITLAMP_SYMBOL_INLINED, fault)};
    return known->symbol;
}

/* False if the entry has no code, or the linker dropped it. */
static bool add_code(symbol_collector *self, uint32_t node, const entry *entry,
                     jitlamp_error *fault)
{
    const unit *unit = &self->scopes.own.unit;
    instance_record instance = {0};
    uint64_t layout_address;
    if (!ranges_entry_address(unit, entry, &layout_address, fault))
        return false;
    if (entry->abbrev->roles & ROLE_FUNCTION)
        layout_address =
            aliases_find_entry_point(self->aliases, unit, entry, layout_address, fault);
    instance.address = elf_own_address(unit->linked->elf, layout_address);
    if (entry->abbrev->roles & (ROLE_FUNCTION | ROLE_LABEL)) {
        instance.symbol = add_symbol(self, node, entry, JITLAMP_SYMBOL_FUNCTION, fault);
        if (instance.symbol)
            aliases_record(self->aliases, self->records, &self->folds, unit, self->latest,
                           layout_address, fault);
    } else {
        instance.symbol = add_origin(self, node, entry, fault);
        instance.call_line = (uint32_t)entry_number(entry, SLOT_CALL_LINE, 0);
        instance.call_path = paths_record(&self->paths, self->records, unit->header,
                                          entry_number(entry, SLOT_CALL_FILE, UINT64_MAX), fault);
    }
    if (instance.symbol && !fault->status)
        records_add_instance(self->records, instance, fault);
    return true;
}

static void add_variable(symbol_collector *self, uint32_t node, const entry *entry, bool is_local,
                         jitlamp_error *fault)
{
    const unit *unit = &self->scopes.own.unit;
    uint64_t address;
    storage storage = entry_storage(unit, entry, &address, fault);
    if (storage == STORAGE_STATIC && !address && !address_zero_holds(unit, entry, 0, fault))
        storage = STORAGE_DROPPED;
    bool has_address = storage == STORAGE_STATIC || storage == STORAGE_THREAD;
    if (!has_address &&
        (is_local || storage == STORAGE_DROPPED ||
         (entry_number(entry, SLOT_DECLARATION, 0) && !entry_has(entry, SLOT_CONST_VALUE))))
        return;
    bool is_of_thread = storage == STORAGE_THREAD;
    uint64_t symbol =
        add_symbol(self, node, entry,
                   is_of_thread ? JITLAMP_SYMBOL_THREAD_LOCAL : JITLAMP_SYMBOL_VARIABLE, fault);
    if (!symbol || !has_address)
        return;
    if (!is_of_thread)
        aliases_record(self->aliases, self->records, &self->folds, unit, self->latest, address,
                       fault);
    address = is_of_thread ? address : elf_own_address(unit->linked->elf, address);
    records_add_instance(self->records, (instance_record){.symbol = symbol, .address = address},
                         fault);
}

/* The copy of a namespace that says that it is inline may hold nothing. */
static void add_namespace(symbol_collector *self, uint32_t node, const entry *entry,
                          jitlamp_error *fault)
{
    const unit *unit = &self->scopes.own.unit;
    const char *name = entry_number(entry, SLOT_EXPORT_SYMBOLS, 0)
                           ? entry_string(unit, entry, SLOT_NAME, fault)
                           : NULL;
    entry_position position = {unit->header, entry->offset};
    if (name)
        records_add_name(self->records,
                         scopes_record(&self->scopes, self->records, position, node, fault), name,
                         true, fault);
}

/* `dropped` says of each node whether it is code that the linker dropped. The calls inlined there
 * may be left with addresses that look real. */
static void add_node(scan *scan, symbol_collector *self, uint32_t node, bool *dropped,
                     jitlamp_error *fault)
{
    const view *view = &self->scopes.own;
    const abbrev *abbrev = outline_abbrev(&view->outline, &view->unit, node);
    uint32_t parent = view->outline.items[node].parent;
    unsigned roles = abbrev->roles;
    dropped[node] = roles & ROLE_INLINED && dropped[parent];
    bool is_local =
        roles & ROLE_VARIABLE &&
        outline_abbrev(&view->outline, &view->unit, parent)->roles & (ROLE_FUNCTION | ROLE_INLINED);
    bool is_wanted = roles & ALWAYS_WANTED ||
                     (roles & (ROLE_TYPE | ROLE_VARIABLE) && !abbrev->is_declaration && !is_local);
    entry entry;
    entry_position target;
    if (!is_wanted || dropped[node] ||
        !outline_read(&view->outline, &view->unit, node, &entry, fault))
        return;
    if (roles & (ROLE_CODE | ROLE_LABEL))
        dropped[node] = !add_code(self, node, &entry, fault) && roles & ROLE_FUNCTION;
    else if (roles & ROLE_NAMESPACE)
        add_namespace(self, node, &entry, fault);
    else if (roles & ROLE_VARIABLE)
        add_variable(self, node, &entry, is_local, fault);
    else if (roles & ROLE_IMPORT &&
             entry_reference(&view->unit, &entry, SLOT_IMPORT, &target, fault))
        scan_import(scan, target.header, fault);
    else if (roles & ROLE_TYPE && !entry_number(&entry, SLOT_DECLARATION, 0) &&
             !entry_has(&entry, SLOT_SIGNATURE))
        add_symbol(self, node, &entry, JITLAMP_SYMBOL_TYPE, fault);
}

/* Most nodes are declarations, which come in no order that a branch could predict. */
static size_t list_candidates(symbol_collector *self, jitlamp_error *fault)
{
    const view *view = &self->scopes.own;
    size_t total = view->outline.count, count = 0;
    if (!VECTOR_RESERVE(&self->dropped, total + 1) || !VECTOR_RESERVE(&self->candidates, total + 1))
        return FAULT_NO_MEMORY(fault);
    memset(self->dropped.items, false, total);
    uint32_t *candidates = self->candidates.items;
    for (uint32_t node = 1; node < total; node++) {
        const abbrev *abbrev = outline_abbrev(&view->outline, &view->unit, node);
        unsigned defined = (ROLE_TYPE | ROLE_VARIABLE) * !abbrev->is_declaration;
        candidates[count] = node;
        count += (abbrev->roles & (ALWAYS_WANTED | ROLE_INLINED | defined)) != 0;
    }
    return count;
}

static void visit(scan *scan, void *context, unsigned worker, const unit *unit,
                  jitlamp_error *fault)
{
    symbol_collector *self = &((symbol_collection *)context)->collectors[worker];
    paths_trim(&self->paths);
    /* The entries before any damage are still indexed. */
    jitlamp_error flaw;
    flaw.status = JITLAMP_OK;
    scopes_enter(&self->scopes, unit, &flaw);
    size_t count = list_candidates(self, fault);
    const uint32_t *candidates = self->candidates.items;
    const outline_node *nodes = self->scopes.own.outline.items;
    const uint8_t *start = unit->section->data + unit->header->offset;
    for (size_t at = 0; at < count && !fault->status; at++) {
        if (at + LOOKAHEAD < count)
            prefetch(start + nodes[candidates[at + LOOKAHEAD]].offset, 16);
        add_node(scan, self, candidates[at], self->dropped.items, fault);
    }
    if (flaw.status && fault->status != JITLAMP_ERROR_NO_MEMORY)
        *fault = flaw;
}

jitlamp_status collect_symbols(program *program, const aliases *aliases, symbol_records *sets,
                               unsigned workers, progress_report report, jitlamp_error *error)
{
    size_t size = sizeof(symbol_collection) + workers * sizeof(symbol_collector);
    symbol_collection *all = aligned_alloc(_Alignof(symbol_collection), size);
    if (!all)
        return FAIL_NO_MEMORY(error);
    memset(all, 0, size);
    for (unsigned worker = 0; worker < workers; worker++) {
        all->collectors[worker].records = &sets[worker];
        all->collectors[worker].aliases = aliases;
        all->collectors[worker].scopes.shared = &all->views;
    }
    jitlamp_status status = scan_program(program, workers, report, visit, all, error);
    error->status = status;
    for (unsigned worker = 0; worker < workers; worker++) {
        if (!error->status)
            records_finish(&sets[worker], error);
        scopes_release(&all->collectors[worker].scopes);
        paths_release(&all->collectors[worker].paths);
        compiler_folds_release(&all->collectors[worker].folds);
        free(all->collectors[worker].dropped.items);
        free(all->collectors[worker].candidates.items);
    }
    shared_views_release(&all->views);
    free(all);
    return error->status;
}
