#include "heap/expected.h"

#include "support/require.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    TYPE,
    NAME,
    ID,
    SIZE,
    EDGE_COUNT,
    NODE_FIELDS = 6,
    TARGET = 2,
    EDGE_FIELDS
};

typedef struct node {
    const thing *thing;
    size_t next_edge; /* that has not been accounted for */
    size_t end_edge;
    size_t keyed_edges; /* that weak maps imply */
} node;

static const script *played;
static bool omits;
static json_t *file;
static node *nodes;
static size_t node_count;
static size_t *ordinals; /* by thing, or 0 */
static size_t *found;    /* ordinals, in the order of finding */
static size_t found_count;

static json_t *header(const char *key)
{
    return json_object_get(json_object_get(file, "snapshot"), key);
}

static size_t number_in(const char *array, size_t index)
{
    json_t *number = json_array_get(json_object_get(file, array), index);
    REQUIRE(json_is_integer(number) && json_integer_value(number) <= UINT32_MAX);
    return (size_t)json_integer_value(number);
}

static size_t of_node(size_t ordinal, size_t field)
{
    return number_in("nodes", ordinal * NODE_FIELDS + field);
}

static size_t of_edge(size_t edge, size_t field)
{
    return number_in("edges", edge * EDGE_FIELDS + field);
}

static size_t target_of(size_t edge)
{
    REQUIRE(of_edge(edge, TARGET) % NODE_FIELDS == 0);
    REQUIRE(of_edge(edge, TARGET) / NODE_FIELDS < node_count);
    return of_edge(edge, TARGET) / NODE_FIELDS;
}

static const char *text_in(const json_t *array, size_t index)
{
    const char *text = json_string_value(json_array_get(array, index));
    REQUIRE(text);
    return text;
}

static const char *string_at(size_t index)
{
    return text_in(json_object_get(file, "strings"), index);
}

static bool is_type(const char *list, size_t type, const char *name)
{
    return !strcmp(text_in(json_array_get(json_object_get(header("meta"), list), 0), type), name);
}

/* The same thing is always the same node, and no node is two things. */
static void bind_node(const thing *thing, size_t ordinal)
{
    size_t *known = &ordinals[thing - played->things];
    if (!*known) {
        REQUIRE(ordinal > 1 && !nodes[ordinal].thing);
        nodes[ordinal].thing = thing;
        *known = found[found_count++] = ordinal;
    }
    REQUIRE(*known == ordinal);
}

static size_t take_edge(node *from, const char *type)
{
    REQUIRE(from->next_edge < from->end_edge);
    REQUIRE(is_type("edge_types", of_edge(from->next_edge, TYPE), type));
    return from->next_edge++;
}

static void expect_named(node *from, const char *type, const char *name, const thing *target)
{
    size_t edge = take_edge(from, type);
    REQUIRE(!strcmp(string_at(of_edge(edge, NAME)), name));
    bind_node(target, target_of(edge));
}

static const char *label_of(const thing *thing)
{
    return thing->is_string                    ? "string"
           : strchr(thing->name.written, '\n') ? ""
                                               : thing->name.written;
}

static void expect_weak_entry(node *map, const thing *key, const thing *value)
{
    if (key)
        expect_named(map, "weak", "key", key);
    if (value && (!key || key == map->thing))
        expect_named(map, "internal", "value", value);
    if (!value || !key || key == map->thing)
        return;
    size_t edge = take_edge(map, "internal");
    size_t holder = ordinals[key - played->things];
    bind_node(value, target_of(edge));
    char name[4096];
    snprintf(name, sizeof name,
             "1 / part of key (%s @%zu) -> value (%s @%zu) pair in WeakMap (table @%zu)",
             label_of(key), of_node(holder, ID), label_of(value), of_node(target_of(edge), ID),
             of_node((size_t)(map - nodes), ID));
    REQUIRE(!strcmp(string_at(of_edge(edge, NAME)), name));
    size_t twins = 0;
    for (size_t end = nodes[holder].end_edge, at = end - of_node(holder, EDGE_COUNT); at < end;
         at++)
        twins += of_edge(at, NAME) == of_edge(edge, NAME) && target_of(at) == target_of(edge) &&
                 of_edge(at, TYPE) == of_edge(edge, TYPE);
    REQUIRE(twins == 1);
    nodes[holder].keyed_edges++;
}

static bool is_repeated_slot(const thing *thing, const call *latest)
{
    for (const call *call = thing->calls; call < latest; call++)
        if (call->kind == CALL_SLOT && call->index == latest->index)
            return latest->kind == CALL_SLOT;
    return false;
}

static void expect_call(node *from, const call *call)
{
    static const char *const named[] = {"property", "context", "internal", "weak"};
    static const char *const indexed[] = {"element", NULL, "hidden", NULL};
    if (call->kind == CALL_WEAK_ENTRY) {
        expect_weak_entry(from, call->weak_key, call->target);
    } else if (!call->target || (call->kind == CALL_SLOT && is_repeated_slot(from->thing, call))) {
        return;
    } else if (call->kind != CALL_ELEMENT && call->name.given) {
        bool is_secret = omits && call->kind == CALL_KEY;
        expect_named(from, named[call->edge], is_secret ? "(omitted)" : call->name.written,
                     call->target);
    } else if (indexed[call->edge] && call->index <= UINT32_MAX) {
        size_t edge = take_edge(from, indexed[call->edge]);
        REQUIRE(of_edge(edge, NAME) == call->index);
        bind_node(call->target, target_of(edge));
    } else {
        char digits[24];
        snprintf(digits, sizeof digits, "%" PRIu64, call->index);
        expect_named(from, named[call->edge], digits, call->target);
    }
}

/* Returns the number of its parts. */
static size_t expect_description(size_t ordinal)
{
    static const char *const types[] = {"object", "native", "closure",
                                        "code",   "hidden", "synthetic"};
    const thing *thing = nodes[ordinal].thing;
    REQUIRE(is_type("node_types", of_node(ordinal, TYPE),
                    thing->is_string ? "string" : types[thing->kind]));
    REQUIRE(!strcmp(string_at(of_node(ordinal, NAME)),
                    thing->is_string && omits ? "(omitted)" : thing->name.written));
    size_t parts = 0;
    size_t bytes = of_node(ordinal, SIZE);
    for (; bytes < thing->bytes; parts++) {
        size_t part = target_of(take_edge(&nodes[ordinal], "internal"));
        REQUIRE(thing->bytes > UINT32_MAX && !nodes[part].thing && !of_node(part, EDGE_COUNT));
        REQUIRE(!strcmp(string_at(of_node(part, NAME)), "(continued)"));
        nodes[part].thing = thing;
        bytes += of_node(part, SIZE);
    }
    REQUIRE(bytes == thing->bytes);
    return parts;
}

static void require_once(json_t *seen, const char *text, size_t value)
{
    json_t *earlier = json_object_get(seen, text);
    REQUIRE(!earlier || (size_t)json_integer_value(earlier) == value);
    json_object_set_new(seen, text, json_integer((json_int_t)value));
}

static void expect_ids_and_classes(void)
{
    bool are_stable = true;
    json_t *classes = json_object();
    for (size_t at = 1; at < found_count; at++) {
        const thing *thing = nodes[found[at]].thing;
        if (thing->is_string || thing->kind != JITLAMP_HEAP_GROUP || thing->bytes)
            are_stable &= thing->id && thing->id <= JITLAMP_HEAP_MAX_ID;
        if (!thing->is_string)
            require_once(classes, thing->name.written, of_node(found[at], NAME));
    }
    json_t *ids = json_object();
    for (size_t ordinal = 0; ordinal < node_count; ordinal++) {
        char id[24];
        snprintf(id, sizeof id, "%zu", of_node(ordinal, ID));
        require_once(ids, id, ordinal);
        REQUIRE(are_stable || of_node(ordinal, ID) % 2);
    }
    for (size_t at = 1; at < found_count && are_stable; at++) {
        uint64_t id = nodes[found[at]].thing->id;
        REQUIRE(!id || of_node(found[at], ID) == 2 * id + 3);
    }
    json_t *wanted =
        json_pack("{si sb sb sO}", "version", 1, "stable_ids", are_stable, "strings_omitted", omits,
                  "time", json_object_get(header("jitlamp"), "time"));
    REQUIRE(json_equal(wanted, header("jitlamp")));
    json_decref(wanted);
    json_decref(ids);
    json_decref(classes);
}

static void load(const script *script)
{
    json_error_t error;
    file = json_loadb(script->bytes, script->length, JSON_REJECT_DUPLICATES, &error);
    if (!file)
        require_context("%s, at byte %d", error.text, error.position);
    REQUIRE(file);
    node_count = (size_t)json_integer_value(header("node_count"));
    nodes = calloc(node_count, sizeof *nodes);
    found = calloc(node_count, sizeof *found);
    ordinals = calloc(script->count + 1, sizeof *ordinals);
    REQUIRE(node_count >= 2 && nodes && found && ordinals);
    size_t edges = 0;
    for (size_t ordinal = 0; ordinal < node_count; ordinal++) {
        nodes[ordinal].next_edge = edges;
        nodes[ordinal].end_edge = edges += of_node(ordinal, EDGE_COUNT);
    }
    REQUIRE(edges == (size_t)json_integer_value(header("edge_count")));
    REQUIRE(json_array_size(json_object_get(file, "nodes")) == node_count * NODE_FIELDS);
    REQUIRE(json_array_size(json_object_get(file, "edges")) == edges * EDGE_FIELDS);
}

static void unload(void)
{
    json_decref(file);
    free(nodes);
    free(found);
    free(ordinals);
}

void require_sound(const script *script)
{
    load(script);
    for (size_t ordinal = 0; ordinal < node_count; ordinal++)
        string_at(of_node(ordinal, NAME));
    for (size_t edge = 0; edge < nodes[node_count - 1].end_edge; edge++) {
        size_t type = of_edge(edge, TYPE);
        target_of(edge);
        if (!is_type("edge_types", type, "element") && !is_type("edge_types", type, "hidden"))
            string_at(of_edge(edge, NAME));
    }
    unload();
}

size_t require_expected(const script *script, uint64_t flags)
{
    played = script;
    omits = flags & JITLAMP_HEAP_OMIT_STRINGS;
    load(script);
    REQUIRE(target_of(take_edge(&nodes[0], "element")) == 1);
    REQUIRE(is_type("node_types", of_node(1, TYPE), "synthetic") && !of_node(1, SIZE));
    nodes[1].thing = &script->roots;
    found[0] = found_count = 1;
    size_t parts = 0;
    for (size_t at = 0; at < found_count; at++) {
        node *node = &nodes[found[at]];
        for (size_t call = 0; call < node->thing->call_count; call++)
            expect_call(node, &node->thing->calls[call]);
        parts += at ? expect_description(found[at]) : 0;
    }
    REQUIRE(1 + found_count + parts == node_count);
    for (const node *node = nodes; node < nodes + node_count; node++)
        REQUIRE(node->end_edge - node->next_edge == node->keyed_edges);
    expect_ids_and_classes();
    unload();
    return found_count - 1;
}
