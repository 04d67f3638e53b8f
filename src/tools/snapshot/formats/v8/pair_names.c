#include "tools/snapshot/formats/v8/pair_names.h"

#include "containers/map.h"

#include <string.h>
#include <xxhash.h>

/* Steps back over `before`, some digits and `after`. NULL if the text does not end so. */
static const char *before_number(const char *start, const char *end, const char *before,
                                 const char *after)
{
    if (!end || (size_t)(end - start) < strlen(after) ||
        memcmp(end - strlen(after), after, strlen(after)) != 0)
        return NULL;
    const char *number_end = end - strlen(after), *at = number_end;
    while (at > start && at[-1] >= '0' && at[-1] <= '9')
        at--;
    if (at == number_end || (size_t)(at - start) < strlen(before))
        return NULL;
    at -= strlen(before);
    return memcmp(at, before, strlen(before)) ? NULL : at;
}

/* V8 names both edges `N / part of key (KEY @ID) -> value (VALUE @ID) pair in WeakMap (table @ID)`,
 * on one line, each with an N of its own. */
bool pairs_is_name(const char *name)
{
    static const char opening[] = " / part of key (", arrow[] = ") -> value (";
    const char *key = name;
    while (*key >= '0' && *key <= '9')
        key++;
    if (key == name || *key != ' ' || strncmp(key, opening, strlen(opening)) != 0)
        return false;
    key += strlen(opening);
    const char *end = before_number(key, key + strlen(key), " pair in WeakMap (table @", ")");
    end = before_number(key, end, " @", ")");
    if (!end || strpbrk(key, "\n\r") || strstr(key, "\u2028") || strstr(key, "\u2029"))
        return false;
    for (const char *at = key; (at = strstr(at, arrow)) && at + strlen(arrow) <= end; at++)
        if (before_number(key, at, " @", ""))
            return true;
    return false;
}

uint64_t pairs_table_id(const char *name)
{
    return strtoull(strrchr(name, '@') + 1, NULL, 10);
}

/* The part of its name that both edges have. */
static const char *shared_name(const pairs *pairs, const graph *graph, size_t at)
{
    return strchr(string_at(&graph->strings, graph->edge_names.low[pairs->edges.items[at].edge]),
                  ' ');
}

/* A name whose hash belongs to another name takes the next free hash. */
static bool join_one(pairs *pairs, const graph *graph, map *firsts, size_t at, uint64_t hash)
{
    size_t first;
    while ((first = map_get(firsts, hash)) &&
           strcmp(shared_name(pairs, graph, first - 1), shared_name(pairs, graph, at)) != 0)
        hash++;
    pairs->edges.items[at].pair = (uint32_t)(first ? first - 1 : at);
    return first || map_put(firsts, hash, at + 1);
}

bool pairs_join(pairs *pairs, const graph *graph)
{
    size_t count = pairs->edges.count;
    map firsts = {0};
    uint64_t hashes[LOOK_AHEAD] = {0};
    bool has_memory = map_reserve(&firsts, count / 2);
    for (size_t at = 0; at < count + LOOK_AHEAD && has_memory; at++) {
        uint64_t *hash = &hashes[at % LOOK_AHEAD];
        if (at >= LOOK_AHEAD)
            has_memory = join_one(pairs, graph, &firsts, at - LOOK_AHEAD, *hash);
        if (at < count) {
            const char *name = shared_name(pairs, graph, at);
            map_prefetch(&firsts, *hash = XXH3_64bits(name, strlen(name)));
        }
    }
    map_release(&firsts);
    return has_memory && pairs_index(pairs, graph);
}
