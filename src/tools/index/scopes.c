#include "tools/index/scopes.h"

#include "tools/dwarf/identity.h"
#include "tools/dwarf/root.h"

enum {
    ROLES = ROLE_NAMESPACE | ROLE_TYPE | ROLE_FUNCTION | ROLE_INLINED | ROLE_VARIABLE | ROLE_IMPORT,
    MOST_PENDING = 8192 /* more than entries may nest */
};

static void view_fill(view *view, jitlamp_error *fault)
{
    /* clang's assembler describes a function as a label. */
    unsigned labels = view->unit.language == DW_LANG_Mips_Assembler ? ROLE_LABEL : 0;
    outline_build(&view->outline, &view->unit, ROLES | labels, fault);
    if (!VECTOR_RESERVE(&view->keys, view->outline.count + 1)) {
        view->outline.count = 0;
        (void)FAULT_NO_MEMORY(fault);
        return;
    }
    memset((void *)view->keys.items, 0, view->outline.count * sizeof *view->keys.items);
}

static void view_release(view *view)
{
    free(view->outline.items);
    free((void *)view->keys.items);
}

void scopes_enter(scopes *scopes, const unit *unit, jitlamp_error *fault)
{
    scopes->own.unit = *unit;
    view_fill(&scopes->own, fault);
}

/* Damage leaves the outline short, and is reported by whoever scans that unit. */
static view *view_create(unit_header *header)
{
    view *view = calloc(1, sizeof *view);
    jitlamp_error flaw = {0};
    if (view && unit_open(&view->unit, header, &flaw))
        view_fill(view, &flaw);
    if (view && flaw.status == JITLAMP_ERROR_NO_MEMORY) {
        view_release(view);
        free(view);
        return NULL;
    }
    /* Most type units have a few nodes, and room for hundreds. */
    outline_node *fitted = view && view->outline.count
                               ? realloc(view->outline.items, view->outline.count * sizeof *fitted)
                               : NULL;
    if (fitted)
        view->outline.items = fitted;
    return view;
}

static view *view_of(scopes *scopes, unit_header *header, jitlamp_error *fault)
{
    if (header == scopes->own.unit.header)
        return &scopes->own;
    uintptr_t key = (uintptr_t)header;
    view *found = (view *)(uintptr_t)map_get(&scopes->borrowed, key);
    if (found)
        return found;
    __auto_type shard = &scopes->shared->shards[shard_of(hash_mix(0, key))];
    pthread_mutex_lock(&shard->lock);
    found = (view *)(uintptr_t)map_get(&shard->by_header, key);
    if (!found && (found = view_create(header)) &&
        !map_put(&shard->by_header, key, (uintptr_t)found)) {
        view_release(found);
        free(found);
        found = NULL;
    }
    pthread_mutex_unlock(&shard->lock);
    if (!found || !map_put(&scopes->borrowed, key, (uintptr_t)found))
        (void)FAULT_NO_MEMORY(fault);
    return found;
}

static pending_scope describe(const unit *unit, const entry *entry, const char *name)
{
    /* clang gives the statics of a function that is always inlined a nameless parent. */
    if (entry->abbrev->roles & ROLE_TYPE ? unit_is_c(unit)
                                         : !name && entry->abbrev->roles & ROLE_FUNCTION)
        return (pending_scope){0};
    if (name)
        return (pending_scope){NULL, name, entry_number(entry, SLOT_EXPORT_SYMBOLS, 0) != 0};
    bool is_namespace = entry->abbrev->roles & ROLE_NAMESPACE;
    return (pending_scope){NULL, is_namespace ? "(anonymous namespace)" : "(anonymous)", true};
}

/* Climbs from `home` to the first scope whose key is known, and returns that key. */
static uint64_t climb(scopes *scopes, symbol_records *records, entry_position home, uint32_t node,
                      jitlamp_error *fault)
{
    for (view *below = &scopes->own, *view; (view = view_of(scopes, home.header, fault));
         below = view) {
        const outline *outline = &view->outline;
        if (view != below || home.header->offset + outline->items[node].offset != home.offset)
            node = outline_find(outline, home.header, home.offset);
        if (!node)
            return records_add_name(records, 0, "(unknown)", false, fault);
        node = outline->items[node].parent;
        atomic_uint_least64_t *key = &view->keys.items[node];
        uint64_t known = atomic_load_explicit(key, memory_order_relaxed);
        entry entry;
        identity identity;
        if (!node || known || !outline_read(outline, &view->unit, node, &entry, fault) ||
            !identity_resolve(&view->unit, &entry, &identity, fault))
            return known;
        pending_scope scope = describe(&view->unit, &entry, identity.name);
        scope.key = key;
        if (scopes->pending.count == MOST_PENDING)
            return FAULT_AT(fault, view->unit.section, entry.offset,
                            "the entry's scopes form a cycle");
        if (!VECTOR_PUSH(&scopes->pending, scope))
            return FAULT_NO_MEMORY(fault);
        home = identity.home;
    }
    return 0;
}

uint64_t scopes_record(scopes *scopes, symbol_records *records, entry_position home, uint32_t hint,
                       jitlamp_error *fault)
{
    scopes->pending.count = 0;
    uint64_t key = climb(scopes, records, home, hint, fault);
    while (scopes->pending.count && !fault->status) {
        const pending_scope *scope = &scopes->pending.items[--scopes->pending.count];
        key = scope->text ? records_add_name(records, key, scope->text, scope->is_optional, fault)
                          : key;
        atomic_store_explicit(scope->key, key, memory_order_relaxed);
    }
    return key;
}

void scopes_release(scopes *scopes)
{
    view_release(&scopes->own);
    map_release(&scopes->borrowed);
    free(scopes->pending.items);
}

void shared_views_release(shared_views *views)
{
    for (size_t shard = 0; shard < SHARD_COUNT; shard++) {
        map *by_header = &views->shards[shard].by_header;
        for (size_t at = 0; at < by_header->capacity; at++) {
            view *found = (view *)(uintptr_t)by_header->slots[at].value;
            if (found)
                view_release(found);
            free(found);
        }
        map_release(by_header);
    }
}
