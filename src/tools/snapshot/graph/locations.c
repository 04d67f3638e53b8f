#include "tools/snapshot/graph/locations.h"

#include <string.h>

bool scripts_add(scripts *scripts, uint32_t script, const char *name)
{
    if (!*name || map_get(&scripts->numbers, script))
        return true;
    uint32_t number = name_set_add(&scripts->names, name, strlen(name));
    return number != NO_NAME && map_put(&scripts->numbers, script, (uint64_t)number + 1);
}

const char *scripts_name(const scripts *scripts, uint32_t script)
{
    uint64_t number = map_get(&scripts->numbers, script);
    return number ? name_set_at(&scripts->names, (uint32_t)(number - 1)) : NULL;
}

void scripts_release(scripts *scripts)
{
    name_set_release(&scripts->names);
    map_release(&scripts->numbers);
}

static int compare_nodes(const void *left, const void *right)
{
    uint32_t one = ((const script_location *)left)->node,
             other = ((const script_location *)right)->node;
    return (one > other) - (one < other);
}

void locations_sort(script_location *locations, size_t count)
{
    size_t at = 1;
    while (at < count && locations[at - 1].node <= locations[at].node)
        at++;
    if (at < count)
        qsort(locations, count, sizeof *locations, compare_nodes);
}

const script_location *locations_find(const script_location *locations, size_t count, uint32_t node)
{
    script_location key = {.node = node};
    return count ? bsearch(&key, locations, count, sizeof key, compare_nodes) : NULL;
}
