/* Text is handled once for each shape, and not for each object. */
#include "tools/snapshot/interfaces.h"

#include "containers/keyed.h"

#include <string.h>

enum {
    LONGEST_NAME = 120, /* in UTF-16 code units; the first property may pass it */
    FEWEST_OBJECTS = 2,
    RAREST_SHARE = 1000 /* one in so many plain objects */
};

/* A name that some shapes begin with. */
typedef struct interface_candidate {
    uint64_t rarity; /* for sorting: it falls with each object */
    uint32_t name;
    uint32_t shape; /* the first that had it */
    uint64_t used;  /* how many of that shape's properties the name covers */
} interface_candidate;

typedef VECTOR(interface_candidate) candidate_list;

uint32_t shapes_add(shapes *shapes, const graph *graph, uint32_t node)
{
    shapes->scratch.count = 0;
    if (!VECTOR_RESERVE(&shapes->scratch,
                        graph->first_edge[node + 1] - graph->first_edge[node] + 1))
        return NO_NAME;
    uint32_t *names = shapes->scratch.items, count = 0;
    FOR_EACH_EDGE (edge, graph, node) {
        names[count] = edge_label(graph, edge);
        count += edge_kind_of(graph, edge) == EDGE_PROPERTY;
    }
    uint32_t shape = name_set_add(&shapes->lists, names, count * sizeof *names);
    if (shape == NO_NAME || (shape == shapes->counts.count && !VECTOR_PUSH(&shapes->counts, 0)))
        return NO_NAME;
    shapes->counts.items[shape]++;
    return shape;
}

void shapes_release(shapes *shapes)
{
    name_set_release(&shapes->lists);
    free(shapes->counts.items);
    free(shapes->scratch.items);
}

static size_t property_count(const shapes *shapes, uint32_t shape)
{
    return name_set_length(&shapes->lists, shape) / sizeof(uint32_t);
}

/* NULL for the prototype, which is no part of an interface. */
static const char *property_at(const shapes *shapes, const graph *graph, uint32_t shape, size_t at)
{
    uint32_t string;
    memcpy(&string, name_set_at(&shapes->lists, shape) + at * sizeof string, sizeof string);
    const char *name = string_at(&graph->strings, string);
    return strcmp(name, "__proto__") ? name : NULL;
}

static size_t code_units(const char *utf8)
{
    size_t count = 0;
    for (const uint8_t *at = (const uint8_t *)utf8; *at; at++)
        count += ((*at & 0xc0) != 0x80) + (*at >= 0xf0);
    return count;
}

/* Leaves `used` at 0 if the shape has no property to name it by. */
static bool spell(const shapes *shapes, const graph *graph, uint32_t shape, text *name,
                  uint64_t *used)
{
    name->count = *used = 0;
    if (!text_append(name, "{", 1))
        return false;
    for (size_t at = 0, length = 1; at < property_count(shapes, shape); at++) {
        const char *property = property_at(shapes, graph, shape, at);
        if (!property)
            continue;
        size_t before = name->count, separator = length > 1 ? 2 : 0;
        if (!text_append(name, ", ", separator) ||
            !(strpbrk(property, ",'\"{}") ? string_quote(name, property)
                                          : text_append(name, property, strlen(property))))
            return false;
        length += code_units(name->items + before + separator);
        if (separator && length > LONGEST_NAME) {
            name->count = before;
            break;
        }
        length += separator;
        *used = at + 1;
    }
    return text_append(name, "}", 1);
}

static bool gather(candidate_list *candidates, name_set *names, const shapes *shapes,
                   const graph *graph)
{
    text name = {0};
    bool has_memory = true;
    for (uint32_t shape = 0; shape < shapes->counts.count && has_memory; shape++) {
        uint64_t used;
        if (!(has_memory = spell(shapes, graph, shape, &name, &used)) || !used)
            continue;
        uint32_t number = name_set_add(names, name.items, name.count);
        has_memory =
            number != NO_NAME &&
            (number < candidates->count ||
             VECTOR_PUSH(candidates, (interface_candidate){UINT32_MAX, number, shape, used}));
        if (has_memory)
            candidates->items[number].rarity -= shapes->counts.items[shape];
    }
    free(name.items);
    return has_memory;
}

static bool add_need(interfaces *interfaces, const char *name)
{
    uint32_t interface = (uint32_t)interfaces->sizes.count - 1;
    uint32_t property = name_set_add(&interfaces->properties, name, strlen(name));
    if (property == NO_NAME || (property == interfaces->first_needs.count &&
                                !VECTOR_PUSH(&interfaces->first_needs, NO_NAME)))
        return false;
    need added = {interface, 0, interfaces->first_needs.items[property]};
    if (added.next != NO_NAME && interfaces->needs.items[added.next].interface == interface)
        added.repeat = interfaces->needs.items[added.next].repeat + 1;
    interfaces->first_needs.items[property] = (uint32_t)interfaces->needs.count;
    interfaces->sizes.items[interface]++;
    return VECTOR_PUSH(&interfaces->needs, added);
}

static bool define(interfaces *interfaces, const char *name, const interface_candidate *candidate,
                   const shapes *shapes, const graph *graph)
{
    if (name_set_add(&interfaces->names, name, strlen(name)) == NO_NAME ||
        !VECTOR_PUSH(&interfaces->sizes, 0))
        return false;
    for (size_t at = 0; at < candidate->used; at++) {
        const char *property = property_at(shapes, graph, candidate->shape, at);
        if (property && !add_need(interfaces, property))
            return false;
    }
    return true;
}

bool interfaces_infer(interfaces *interfaces, const shapes *shapes, const graph *graph)
{
    candidate_list candidates = {0};
    name_set names = {0};
    uint64_t objects = 0;
    for (size_t shape = 0; shape < shapes->counts.count; shape++)
        objects += shapes->counts.items[shape];
    bool has_memory = gather(&candidates, &names, shapes, graph) &&
                      keyed_sort(candidates.items, candidates.count, sizeof(interface_candidate));
    for (size_t at = 0; at < candidates.count && has_memory; at++) {
        const interface_candidate *candidate = &candidates.items[at];
        uint64_t count = UINT32_MAX - candidate->rarity;
        if (count < FEWEST_OBJECTS || count * RAREST_SHARE < objects)
            break;
        has_memory =
            define(interfaces, name_set_at(&names, candidate->name), candidate, shapes, graph);
    }
    free(candidates.items);
    name_set_release(&names);
    return has_memory;
}

/* A count that starts again for each shape, with no table to clear. */
typedef struct interface_tally {
    uint32_t shape;
    uint32_t count;
} interface_tally;

static uint32_t count_one(interface_tally *tally, uint32_t shape)
{
    *tally = (struct interface_tally){shape, tally->shape == shape ? tally->count + 1 : 1};
    return tally->count;
}

static uint32_t best_match(const interfaces *interfaces, const shapes *shapes, const graph *graph,
                           uint32_t shape, interface_tally *seen, interface_tally *met)
{
    uint32_t best = NO_NAME, best_size = 0;
    for (size_t at = 0, count = property_count(shapes, shape); at < count; at++) {
        const char *name = property_at(shapes, graph, shape, at);
        uint32_t property =
            name ? name_set_find(&interfaces->properties, name, strlen(name)) : NO_NAME;
        if (property == NO_NAME)
            continue;
        uint32_t repeat = count_one(&seen[property], shape) - 1;
        for (uint32_t next = interfaces->first_needs.items[property]; next != NO_NAME;) {
            need need = interfaces->needs.items[next];
            uint32_t size = interfaces->sizes.items[need.interface];
            next = need.next;
            if (need.repeat == repeat && count_one(&met[need.interface], shape) == size &&
                (size > best_size || (size == best_size && need.interface < best))) {
                best = need.interface;
                best_size = size;
            }
        }
    }
    return best;
}

bool interfaces_match(const interfaces *interfaces, const shapes *shapes, const graph *graph,
                      uint32_t *matches)
{
    size_t properties = interfaces->first_needs.count;
    interface_tally *tallies = calloc(properties + interfaces->sizes.count + 1, sizeof *tallies);
    if (!tallies)
        return false;
    for (uint32_t shape = 0; shape < shapes->counts.count; shape++)
        matches[shape] =
            best_match(interfaces, shapes, graph, shape, tallies, tallies + properties);
    free(tallies);
    return true;
}

void interfaces_release(interfaces *interfaces)
{
    name_set_release(&interfaces->names);
    name_set_release(&interfaces->properties);
    free(interfaces->sizes.items);
    free(interfaces->first_needs.items);
    free(interfaces->needs.items);
}
