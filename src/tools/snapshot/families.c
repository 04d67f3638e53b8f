#include "tools/snapshot/families.h"

#include <ctype.h>

enum {
    FEWEST_IN_FAMILY = 64,
    SHORTEST_HEXADECIMAL = 4
};

typedef struct family {
    uint32_t count;
    uint32_t first; /* the class that stands for all */
} family;

typedef struct family_search {
    name_set patterns;
    VECTOR(family) list;  /* by pattern */
    uint32_t *of_classes; /* a pattern plus one, or 0 */
    text pattern;
} family_search;

static bool is_module_or_class(const char *name)
{
    static const char *const openings[] = {"class ", "module ", "globals of "};
    for (size_t at = 0; at < sizeof openings / sizeof *openings; at++)
        if (!strncmp(name, openings[at], strlen(openings[at])))
            return true;
    return false;
}

bool class_is_family(const classes *classes, uint32_t class_id)
{
    const char *name = class_name(classes, class_id);
    return is_module_or_class(name) && strchr(name, '*');
}

static bool is_generated(const char *word, size_t length)
{
    for (size_t at = 0; at < length; at++)
        if (isdigit((unsigned char)word[at]))
            return true;
    return length >= SHORTEST_HEXADECIMAL && strspn(word, "abcdef") == length;
}

static bool spell_pattern(text *pattern, const char *name)
{
    pattern->count = 0;
    for (size_t length; *name; name += length) {
        for (length = 1; isalnum((unsigned char)*name) && isalnum((unsigned char)name[length]);)
            length++;
        if (!(is_generated(name, length) ? text_append(pattern, "*", 1)
                                         : text_append(pattern, name, length)))
            return false;
    }
    return true;
}

static bool enter(family_search *search, uint32_t class_id, const char *name)
{
    if (!spell_pattern(&search->pattern, name))
        return false;
    if (!strcmp(search->pattern.items, name))
        return true;
    uint32_t number = name_set_add(&search->patterns, search->pattern.items, search->pattern.count);
    if (number == NO_NAME ||
        (number == search->list.count && !VECTOR_PUSH(&search->list, (family){.first = class_id})))
        return false;
    search->list.items[number].count++;
    search->of_classes[class_id] = number + 1;
    return true;
}

static bool join(const family_search *search, classes *classes, const graph *graph)
{
    bool has_any = false;
    for (uint32_t number = 0; number < search->list.count; number++) {
        if (search->list.items[number].count < FEWEST_IN_FAMILY)
            continue;
        const char *pattern = name_set_at(&search->patterns, number);
        uint32_t name = name_set_add(&classes->names, pattern, strlen(pattern));
        if (name == NO_NAME)
            return false;
        classes->rows.items[search->list.items[number].first].key = (class_key){.name = name};
        has_any = true;
    }
    for (uint32_t node = 0; has_any && node < graph->node_count; node++) {
        uint32_t number = search->of_classes[class_of(classes, node)];
        if (number && search->list.items[number - 1].count >= FEWEST_IN_FAMILY)
            classes->of_nodes.low[node] = search->list.items[number - 1].first;
    }
    return true;
}

bool families_join(classes *classes, const graph *graph)
{
    if (graph->origin.runtime != RUNTIME_OWN_WRITER && graph->origin.runtime != RUNTIME_RUBY)
        return true;
    family_search search = {0};
    bool has_memory = COLUMN_CREATE(search.of_classes, classes->rows.count);
    for (uint32_t class_id = 0; class_id < classes->rows.count && has_memory; class_id++) {
        const char *name = class_name(classes, class_id);
        has_memory = !is_module_or_class(name) || enter(&search, class_id, name);
    }
    has_memory = has_memory && join(&search, classes, graph);
    COLUMN_RELEASE(search.of_classes, classes->rows.count);
    name_set_release(&search.patterns);
    free(search.list.items);
    free(search.pattern.items);
    return has_memory;
}
