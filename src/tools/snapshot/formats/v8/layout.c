#include "tools/snapshot/formats/v8/layout.h"

#include "base/status.h"

#include <jansson.h>
#include <string.h>

/* The first failure sticks. */
typedef struct parser {
    const json_t *header;
    const json_t *meta;
    const char *path;
    jitlamp_error *error;
    jitlamp_status status;
} parser;

#define REFUSE(parser, kind, format, ...)                                                          \
    ((parser)->status = (parser)->status ? (parser)->status                                        \
                                         : FAIL((parser)->error, kind, "%s: " format,              \
                                                (parser)->path, __VA_ARGS__))

static size_t index_of(const json_t *list, const char *name)
{
    for (size_t at = 0; at < json_array_size(list); at++) {
        const char *each = json_string_value(json_array_get(list, at));
        if (each && !strcmp(each, name))
            return at;
    }
    return NO_FIELD;
}

static size_t field_count(const parser *parser, const char *list)
{
    return json_array_size(json_object_get(parser->meta, list));
}

static size_t require_field(parser *parser, const char *list, const char *name)
{
    size_t index = index_of(json_object_get(parser->meta, list), name);
    if (index == NO_FIELD)
        REFUSE(parser, JITLAMP_ERROR_BAD_FILE, "snapshot.meta.%s lacks \"%s\"", list, name);
    return index;
}

static void read_types(parser *parser, const char *key, size_t field, const char *const *known,
                       uint8_t other, type_list *types)
{
    const json_t *list = json_array_get(json_object_get(parser->meta, key), field);
    if (!json_is_array(list))
        REFUSE(parser, JITLAMP_ERROR_BAD_FILE, "snapshot.meta.%s has no list of types", key);
    for (size_t at = 0; at < json_array_size(list) && !parser->status; at++) {
        const char *name = json_string_value(json_array_get(list, at));
        if (!name)
            REFUSE(parser, JITLAMP_ERROR_BAD_FILE, "type %zu of snapshot.meta.%s is not a string",
                   at, key);
        else if (!string_table_add(&types->names, name, strlen(name)) ||
                 !VECTOR_PUSH(&types->kinds, other))
            parser->status = FAIL_NO_MEMORY(parser->error);
    }
    for (uint8_t kind = 0; kind < other && !parser->status; kind++) {
        size_t at = index_of(list, known[kind]);
        if (at < types->kinds.count)
            types->kinds.items[at] = kind;
    }
}

static uint64_t read_count(parser *parser, const char *key, bool is_required, uint64_t most)
{
    const json_t *value = json_object_get(parser->header, key);
    if (!value && !is_required)
        return 0;
    json_int_t count = json_is_integer(value) ? json_integer_value(value) : -1;
    if (count < 0)
        REFUSE(parser, JITLAMP_ERROR_BAD_FILE, "snapshot.%s is %s", key,
               value ? "not a count" : "missing");
    else if ((uint64_t)count > most)
        REFUSE(parser, JITLAMP_ERROR_LIMIT, "snapshot.%s is %lld, and the limit is %llu", key,
               (long long)count, (unsigned long long)most);
    return parser->status ? 0 : (uint64_t)count;
}

static void read_fields(parser *parser, layout *layout)
{
    layout->node.fields = field_count(parser, "node_fields");
    layout->node.type = require_field(parser, "node_fields", "type");
    layout->node.name = require_field(parser, "node_fields", "name");
    layout->node.id = require_field(parser, "node_fields", "id");
    layout->node.size = require_field(parser, "node_fields", "self_size");
    layout->node.edge_count = require_field(parser, "node_fields", "edge_count");
    layout->node.detachedness =
        index_of(json_object_get(parser->meta, "node_fields"), "detachedness");
    layout->edge.fields = field_count(parser, "edge_fields");
    layout->edge.type = require_field(parser, "edge_fields", "type");
    layout->edge.name = require_field(parser, "edge_fields", "name_or_index");
    layout->edge.target = require_field(parser, "edge_fields", "to_node");
    layout->location.fields = field_count(parser, "location_fields");
    if (!layout->location.fields)
        return;
    layout->location.node = require_field(parser, "location_fields", "object_index");
    const json_t *location_fields = json_object_get(parser->meta, "location_fields");
    layout->location.script_node = index_of(location_fields, "script_object_index");
    layout->location.script = layout->location.script_node == NO_FIELD
                                  ? require_field(parser, "location_fields", "script_id")
                                  : index_of(location_fields, "script_id");
    layout->location.line = require_field(parser, "location_fields", "line");
    layout->location.column = require_field(parser, "location_fields", "column");
}

static void read_counts(parser *parser, layout *layout)
{
    layout->node_count = (uint32_t)read_count(parser, "node_count", true, MOST_RECORDS);
    layout->edge_count = (uint32_t)read_count(parser, "edge_count", true, MOST_RECORDS);
    uint64_t root = read_count(parser, "root_index", false, INT64_MAX);
    if (parser->status || !root)
        return;
    layout->root = (uint32_t)(root / layout->node.fields);
    if (root % layout->node.fields || root / layout->node.fields >= layout->node_count)
        REFUSE(parser, JITLAMP_ERROR_BAD_FILE, "snapshot.root_index is %llu, where no node starts",
               (unsigned long long)root);
}

static void read_origin(parser *parser, origin *origin)
{
    origin->extra_size = read_count(parser, "extra_native_bytes", false, LARGEST_HEAP);
    origin->resident_size = read_count(parser, "resident_bytes", false, LARGEST_HEAP);
    const json_t *remarks = json_object_get(parser->header, "jitlamp");
    origin->runtime = remarks ? RUNTIME_OWN_WRITER : RUNTIME_UNKNOWN;
    origin->ids =
        json_is_false(json_object_get(remarks, "stable_ids")) ? IDS_RENUMBERED : IDS_STABLE;
    origin->omits_strings = json_is_true(json_object_get(remarks, "strings_omitted"));
    json_int_t time = json_integer_value(json_object_get(remarks, "time"));
    origin->time = time > 0 ? (uint64_t)time : 0;
    const char *note = json_string_value(json_object_get(remarks, "note"));
    if (!parser->status && note && *note && !text_append(&origin->note, note, strlen(note)))
        parser->status = FAIL_NO_MEMORY(parser->error);
}

jitlamp_status layout_parse(layout *layout, graph *graph, const text *header, const char *path,
                            jitlamp_error *error)
{
    json_error_t fault;
    json_t *root = json_loadb(header->items, header->count, JSON_ALLOW_NUL, &fault);
    /* Jansson leaves no text when it cannot allocate a value. */
    if (!root && (!*fault.text || json_error_code(&fault) == json_error_out_of_memory))
        return FAIL_NO_MEMORY(error);
    if (!root)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "%s: \"snapshot\" is damaged, %d bytes into it: %s", path, fault.position,
                    status_quote(fault.text, strlen(fault.text)).text);
    parser parser = {root, json_object_get(root, "meta"), path, error, JITLAMP_OK};
    read_fields(&parser, layout);
    read_types(&parser, "node_types", layout->node.type, node_kind_names, NODE_OTHER,
               &graph->types);
    read_types(&parser, "edge_types", layout->edge.type, edge_kind_names, EDGE_OTHER,
               &layout->edge_types);
    read_counts(&parser, layout);
    read_origin(&parser, &graph->origin);
    json_decref(root);
    return parser.status;
}

void layout_release(layout *layout)
{
    string_table_release(&layout->edge_types.names);
    free(layout->edge_types.kinds.items);
}
