/* What was typed is never parsed, because a part such as `operator ns::type` or `a<b::c>` holds
 * colons itself. Each "::" is tried as the start of the last part, and a candidate's own parts are
 * then taken off the end. */
#include "tools/index/by_name.h"

#include "base/status.h"
#include "containers/map.h"
#include "tools/index/spelling.h"

#include <string.h>

typedef struct typed {
    const char *as_given;
    text packed; /* without spaces */
} typed;

/* Takes a part, with or without its template arguments, if it is a whole part of what was typed. */
static bool take_part(const char *typed, size_t *end, const stored_name *part)
{
    size_t lengths[] = {part->length, spelling_bare_length(part->text, part->length)};
    for (size_t at = 0; at < 2; at++) {
        size_t left = *end;
        if (spelling_take(typed, &left, part->text, lengths[at]) &&
            (!left || (left >= 2 && typed[left - 1] == ':' && typed[left - 2] == ':'))) {
            *end = left;
            return true;
        }
    }
    return false;
}

static bool names_parts(const text *typed, const hits *hits)
{
    size_t end = typed->count;
    for (size_t at = 0; at < hits->parts.count; at++) {
        const stored_name *part = hits->parts.items[at];
        if (!end || !take_part(typed->items, &end, part)) {
            if (!at || !part->is_optional)
                return false;
        } else if (!end) {
            return true;
        } else {
            end -= 2;
        }
    }
    return !end;
}

static jitlamp_status consider(hits *hits, const typed *typed, reference at, jitlamp_error *error)
{
    const stored_symbol *symbol = store_symbol(hits->store, at);
    const stored_name *linkage =
        symbol && symbol->linkage_name ? store_name(hits->store, symbol->linkage_name) : NULL;
    if (!symbol || (symbol->linkage_name && !linkage))
        return FAIL_DAMAGED(error);
    jitlamp_status status = hits_read_parts(hits, symbol->name, error);
    if (status || !(names_parts(&typed->packed, hits) ||
                    (linkage && !strcmp(linkage->text, typed->as_given))))
        return status;
    return hits_add(hits, symbol, error);
}

static jitlamp_status consider_hash(hits *hits, const typed *typed, uint64_t hash,
                                    jitlamp_error *error)
{
    index_piece keys = hits->store->header->keys[shard_of(hash << 32)];
    const uint64_t *key;
    uint64_t low = 0, total = keys.size / sizeof *key;
    for (uint64_t high = total; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        key = store_read(hits->store, keys.offset + middle * sizeof *key, sizeof *key);
        if (!key)
            return FAIL_DAMAGED(error);
        if (*key >> 32 < hash)
            low = middle + 1;
        else
            high = middle;
    }
    jitlamp_status status = JITLAMP_OK;
    for (; low < total && !status; low++) {
        key = store_read(hits->store, keys.offset + low * sizeof *key, sizeof *key);
        if (key && *key >> 32 != hash)
            break;
        status = key ? consider(hits, typed, (reference)*key, error) : FAIL_DAMAGED(error);
    }
    return status;
}

jitlamp_status find_by_name(hits *hits, const char *name, jitlamp_error *error)
{
    typed typed = {name, {0}};
    bool has_memory = text_append(&typed.packed, "", 0);
    for (const char *at = name; *at && has_memory; at++)
        has_memory = *at == ' ' || text_append(&typed.packed, at, 1);
    jitlamp_status status = has_memory ? JITLAMP_OK : FAIL_NO_MEMORY(error);
    map tried = {0};
    for (const char *part = typed.packed.items; !status && part && *part;) {
        uint32_t hash =
            spelling_hash(part, typed.packed.count - (size_t)(part - typed.packed.items));
        if (!map_get(&tried, hash))
            status = map_put(&tried, hash, 1) ? consider_hash(hits, &typed, hash, error)
                                              : FAIL_NO_MEMORY(error);
        part = strstr(part, "::");
        part = part ? part + 2 : NULL;
    }
    map_release(&tried);
    free(typed.packed.items);
    return status;
}
