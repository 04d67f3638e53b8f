#include "tools/snapshot/formats/builder.h"

#include "base/status.h"
#include "containers/keyed.h"
#include "tools/snapshot/formats/partial.h"

#include <stdarg.h>
#include <stdio.h>

#define EXCEED(builder, what)                                                                      \
    (void)FAIL(&(builder)->failure, JITLAMP_ERROR_LIMIT, "%s has more than " what, (builder)->path)

bool builder_check(builder *builder, bool has_memory)
{
    if (!has_memory && !builder->failure.status)
        (void)FAIL_NO_MEMORY(&builder->failure);
    return has_memory;
}

uint32_t builder_text(builder *builder, const char *bytes, size_t length, bool is_cut)
{
    static const char ellipsis[] = "\u2026";
    string_table *strings = &builder->graph->strings;
    if (strings->starts.count >= MOST_RECORDS)
        EXCEED(builder, "4 billion strings");
    if (builder->failure.status ||
        !builder_check(builder, string_table_add(strings, bytes, length)))
        return 0;
    if (is_cut) {
        strings->bytes.count--;
        builder_check(builder, text_append(&strings->bytes, ellipsis, sizeof ellipsis));
    }
    return (uint32_t)strings->starts.count - 1;
}

uint32_t builder_name(builder *builder, const char *name)
{
    if (builder->failure.status)
        return 0;
    uint32_t number = name_set_add(&builder->names, name, strlen(name));
    if (builder_check(builder, number != NO_NAME) && number == builder->name_strings.count)
        builder_check(builder, VECTOR_PUSH(&builder->name_strings,
                                           builder_text(builder, name, strlen(name), false)));
    return builder->failure.status ? 0 : builder->name_strings.items[number];
}

uint32_t builder_type(builder *builder, const char *name)
{
    if (builder->failure.status)
        return 0;
    type_list *types = &builder->graph->types;
    uint32_t type = name_set_add(&builder->types, name, strlen(name));
    if (builder_check(builder, type != NO_NAME) && type == builder->type_strings.count)
        builder_check(builder, VECTOR_PUSH(&builder->type_strings, builder_name(builder, name)) &&
                                   string_table_add(&types->names, name, strlen(name)) &&
                                   VECTOR_PUSH(&types->kinds, NODE_OTHER));
    return builder->failure.status ? 0 : type;
}

static void ensure_root(builder *builder)
{
    if (!builder->group_strings.count)
        builder_check(builder, VECTOR_PUSH(&builder->group_strings, builder_name(builder, "")));
}

uint32_t builder_add_group(builder *builder, uint32_t parent, const char *edge_name,
                           const char *name)
{
    ensure_root(builder);
    root_reference reference = {parent, builder->group_strings.count,
                                builder_name(builder, edge_name), true};
    builder_check(builder, VECTOR_PUSH(&builder->group_strings, builder_name(builder, name)) &&
                               VECTOR_PUSH(&builder->roots, reference));
    return (uint32_t)reference.target;
}

void builder_add_root(builder *builder, uint32_t group, const char *edge_name, uint64_t address)
{
    root_reference reference = {group, address, builder_name(builder, edge_name), false};
    builder_check(builder, VECTOR_PUSH(&builder->roots, reference));
}

uint32_t builder_find(const builder *builder, uint64_t address)
{
    uint32_t object = address_index_find(&builder->addresses, address);
    return object == NO_NODE ? NO_NODE : object + (uint32_t)builder->group_strings.count;
}

uint32_t builder_add_object(builder *builder, uint8_t traits, uint32_t type, uint64_t size)
{
    graph *graph = builder->graph;
    if (builder->added == graph->node_count && !builder->failure.status)
        (void)FAIL(&builder->failure, JITLAMP_ERROR_BAD_FILE, "%s changed while it was read",
                   builder->path);
    if (size > LARGEST_HEAP - graph->size)
        EXCEED(builder, "2^52 bytes of objects");
    if (builder->failure.status)
        return 0;
    uint32_t node = builder->added++;
    graph->node_traits[node] = traits;
    graph->node_types[node] = type;
    graph->node_names.low[node] = builder->type_strings.items[type];
    graph->first_edge[node + 1] = graph->edge_count;
    wide_set(&graph->sizes, node, size);
    graph->size += size;
    return node;
}

static inline void add_edge(builder *builder, edge_kind kind, uint32_t name, uint32_t target)
{
    graph *graph = builder->graph;
    if (graph->edge_count == graph->edge_room)
        EXCEED(builder, "4 billion references");
    if (builder->failure.status)
        return;
    uint32_t edge = graph->edge_count++;
    graph->edge_traits[edge] =
        kind == EDGE_WEAK ? EDGE_WEAK | EDGE_NOT_RETAINING | EDGE_NOT_FOLLOWED : kind;
    graph->edge_names.low[edge] = name;
    graph->targets[edge] = target;
    graph->first_edge[builder->added] = graph->edge_count;
}

/* An object is often made just before what it holds, as a string is before its characters. */
static uint32_t find_target(const builder *builder, uint64_t address)
{
    const graph *graph = builder->graph;
    uint32_t next = builder->added;
    bool is_next = next >= builder->group_strings.count && next < graph->node_count &&
                   graph->ids.low[next] == (uint32_t)address &&
                   wide_get(&graph->ids, next) == address;
    return is_next ? next : builder_find(builder, address);
}

uint32_t builder_add_reference(builder *builder, edge_kind kind, uint32_t name, uint64_t address)
{
    if (!address)
        return NO_NODE;
    uint32_t target = find_target(builder, address);
    if (target == NO_NODE)
        builder->dangling++;
    else
        add_edge(builder, kind, name, target);
    return target;
}

/* Addresses are even, so the groups' ids are odd. */
static void add_groups(builder *builder)
{
    uint32_t type = builder_type(builder, "(synthetic)");
    const root_reference *roots = builder->roots.items;
    for (size_t group = 0, at = 0; group < builder->group_strings.count && !builder->failure.status;
         group++) {
        builder_add_object(builder, NODE_SYNTHETIC, type, 0);
        builder->graph->node_names.low[group] = builder->group_strings.items[group];
        wide_set(&builder->graph->ids, group, 2 * group + 1);
        for (; at < builder->roots.count && roots[at].group == group; at++) {
            if (roots[at].is_to_group)
                add_edge(builder, EDGE_INTERNAL, roots[at].name, (uint32_t)roots[at].target);
            else
                builder_add_reference(builder, EDGE_INTERNAL, roots[at].name, roots[at].target);
        }
    }
}

bool builder_begin(builder *builder, const uint64_t *addresses, size_t count,
                   uint64_t most_references)
{
    graph *graph = builder->graph;
    ensure_root(builder);
    size_t groups = builder->group_strings.count;
    if (groups + count > MOST_RECORDS)
        EXCEED(builder, "4 billion objects");
    if (builder->failure.status)
        return false;
    uint64_t room = most_references + builder->roots.count, all_bits = 0;
    graph->node_count = (uint32_t)(groups + count);
    if (!builder_check(
            builder,
            graph_create_nodes(graph) &&
                graph_create_edges(graph, room < MOST_RECORDS ? (uint32_t)room : MOST_RECORDS) &&
                address_index_build(&builder->addresses, addresses, (uint32_t)count) &&
                keyed_sort(builder->roots.items, builder->roots.count, sizeof(root_reference))))
        return false;
    for (size_t at = 0; at < count; at++) {
        wide_set(&graph->ids, groups + at, addresses[at]);
        all_bits |= addresses[at];
    }
    if (all_bits <= UINT32_MAX)
        COLUMN_RELEASE(graph->ids.high, graph->node_count);
    add_groups(builder);
    return !builder->failure.status;
}

void builder_add_location(builder *builder, uint32_t node, const char *file, uint32_t line)
{
    graph *graph = builder->graph;
    uint32_t script = builder_name(builder, file);
    if (!builder->failure.status && line &&
        builder_check(builder, scripts_add(&graph->scripts, script, file)))
        graph->locations[graph->location_count++] = (script_location){node, script, line - 1, 0};
}

void builder_note(builder *builder, const char *format, ...)
{
    char sentence[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    text *note = &builder->graph->origin.note;
    builder_check(builder, (!note->count || text_append(note, " ", 1)) &&
                               text_append(note, sentence, strlen(sentence)));
}

static jitlamp_status pass_on_failure(const builder *builder, jitlamp_error *error)
{
    return FAIL(error, builder->failure.status, "%s", builder->failure.message);
}

jitlamp_status builder_finish(builder *builder, jitlamp_error *error)
{
    graph *graph = builder->graph;
    if (builder->failure.status)
        return pass_on_failure(builder, error);
    if (builder->added != graph->node_count)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s changed while it was read", builder->path);
    if (graph->size <= UINT32_MAX)
        COLUMN_RELEASE(graph->sizes.high, graph->node_count);
    graph->origin.ids = IDS_ARE_ADDRESSES;
    return JITLAMP_OK;
}

jitlamp_status builder_fail_cut(builder *builder, const char *where, jitlamp_error *error)
{
    if (builder->failure.status)
        return pass_on_failure(builder, error);
    size_t objects = builder->added - builder->group_strings.count;
    return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s is cut short %s. Read %zu object%s%s",
                builder->path, where, objects, objects == 1 ? "" : "s",
                partial_sizes(builder->graph, builder->added, ". They take").text);
}

void builder_release(builder *builder)
{
    name_set_release(&builder->names);
    name_set_release(&builder->types);
    free(builder->name_strings.items);
    free(builder->type_strings.items);
    free(builder->group_strings.items);
    free(builder->roots.items);
    address_index_release(&builder->addresses);
}
