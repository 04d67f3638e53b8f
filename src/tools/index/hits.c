#include "tools/index/hits.h"

#include "base/status.h"

#include <string.h>

enum {
    MOST_PARTS = 1 << 16
};

jitlamp_status hits_read_parts(hits *hits, reference name, jitlamp_error *error)
{
    hits->parts.count = 0;
    do {
        const stored_name *part = store_name(hits->store, name);
        if (!part || hits->parts.count == MOST_PARTS)
            return FAIL_DAMAGED(error);
        if (!VECTOR_PUSH(&hits->parts, part))
            return FAIL_NO_MEMORY(error);
        name = part->scope;
    } while (name);
    return JITLAMP_OK;
}

jitlamp_status hits_join_parts(hits *hits, jitlamp_error *error)
{
    hits->qualified.count = 0;
    for (size_t at = hits->parts.count; at--;) {
        const stored_name *part = hits->parts.items[at];
        if (!text_append(&hits->qualified, part->text, part->length) ||
            (at && !text_append(&hits->qualified, "::", 2)))
            return FAIL_NO_MEMORY(error);
    }
    return JITLAMP_OK;
}

static bool read_text(const store *store, reference at, const char **text)
{
    const stored_name *name = at ? store_name(store, at) : NULL;
    *text = name ? name->text : NULL;
    return name || !at;
}

jitlamp_status hits_add(hits *hits, const stored_symbol *stored, jitlamp_error *error)
{
    const store *store = hits->store;
    jitlamp_symbol symbol = {.size = sizeof symbol, .kind = stored->kind, .line = stored->line};
    bool is_whole =
        stored->kind <= JITLAMP_SYMBOL_TYPE &&
        read_text(store, stored->linkage_name, &symbol.linkage_name) &&
        read_text(store, stored->path, &symbol.file) &&
        store_read(store, (uint64_t)((const uint8_t *)stored->instances - store->input.data),
                   stored->instance_count * sizeof(stored_instance));
    for (uint32_t at = 0; is_whole && at < stored->instance_count; at++)
        is_whole = read_text(store, stored->instances[at].call_path, &symbol.call_file);
    if (!is_whole)
        return FAIL_DAMAGED(error);
    if (hits_join_parts(hits, error))
        return JITLAMP_ERROR_NO_MEMORY;
    symbol.call_file = NULL;
    symbol.name = arena_copy(&hits->memory, hits->qualified.items, hits->qualified.count);
    return symbol.name && VECTOR_PUSH(&hits->found, (lookup_hit){symbol, stored})
               ? JITLAMP_OK
               : FAIL_NO_MEMORY(error);
}

static int compare_texts(const char *a, const char *b)
{
    return a == b ? 0 : !a || !b ? !a - !b : strcmp(a, b);
}

static int compare_hits(const void *left, const void *right)
{
    const jitlamp_symbol *a = &((const lookup_hit *)left)->symbol,
                         *b = &((const lookup_hit *)right)->symbol;
    int order = strcmp(a->name, b->name);
    order = order ? order : (int)a->kind - (int)b->kind;
    order = order ? order : compare_texts(a->file, b->file);
    order = order ? order : (a->line > b->line) - (a->line < b->line);
    return order ? order : compare_texts(a->linkage_name, b->linkage_name);
}

typedef VECTOR(stored_instance) instances;

/* False if the visitor has had enough. */
static bool visit_instances(const store *store, jitlamp_symbol symbol, instances *all,
                            jitlamp_symbol_visitor *visit, void *context)
{
    if (!all->count)
        return visit(context, &symbol);
    qsort(all->items, all->count, sizeof *all->items, compare_instances);
    symbol.has_address = true;
    for (size_t at = 0; at < all->count; at++) {
        const stored_instance *instance = &all->items[at];
        symbol.address = instance->address;
        symbol.call_line = instance->call_line;
        read_text(store, instance->call_path, &symbol.call_file);
        if ((!at || compare_instances(instance, instance - 1)) && !visit(context, &symbol))
            return false;
    }
    return true;
}

jitlamp_status hits_visit(hits *sets, size_t count, jitlamp_symbol_visitor *visit, void *context,
                          jitlamp_error *error)
{
    for (size_t set = 1; set < count; set++)
        for (size_t at = 0; at < sets[set].found.count; at++)
            if (!VECTOR_PUSH(&sets->found, sets[set].found.items[at]))
                return FAIL_NO_MEMORY(error);
    const lookup_hit *found = sets->found.items;
    size_t total = sets->found.count;
    if (total)
        qsort(sets->found.items, total, sizeof *found, compare_hits);
    instances all = {0};
    bool has_memory = true;
    for (size_t at = 0; at < total && has_memory; at++) {
        const stored_symbol *stored = found[at].stored;
        for (uint32_t instance = 0; instance < stored->instance_count; instance++)
            has_memory &= VECTOR_PUSH(&all, stored->instances[instance]);
        if (!has_memory || (at + 1 < total && !compare_hits(&found[at], &found[at + 1])))
            continue;
        if (!visit_instances(sets->store, found[at].symbol, &all, visit, context))
            break;
        all.count = 0;
    }
    free(all.items);
    return has_memory ? JITLAMP_OK : FAIL_NO_MEMORY(error);
}

void hits_release(hits *hits)
{
    free(hits->found.items);
    free((void *)hits->parts.items);
    free(hits->qualified.items);
    free(hits->brief.items);
    arena_release(&hits->memory);
}
