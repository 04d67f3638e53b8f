#include "cli/heap/words.h"

#include "cli/escaped.h"
#include "cli/sizes.h"
#include "tools/system/escape.h"

#include <stdarg.h>

enum {
    LONGEST_NAME = 128, /* in bytes, each of which may take four when it is escaped */
    LONGEST_CONTENTS = 48
};

phrase phrase_of(const char *format, ...)
{
    phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    va_end(arguments);
    return phrase;
}

static phrase phrase_of_start(const char *name, size_t most)
{
    size_t length = strnlen(name, most);
    for (int back = 0; back < 3 && length && (name[length] & 0xc0) == 0x80; back++)
        length--;
    text escaped = {0};
    require_memory(escape_append(&escaped, phrase_of("%.*s", (int)length, name).text));
    phrase phrase = phrase_of("%s%s", escaped.items, name[length] ? "..." : "");
    free(escaped.items);
    return phrase;
}

phrase phrase_of_name(const char *name)
{
    return phrase_of_start(name, LONGEST_NAME);
}

phrase phrase_of_count(uint64_t count)
{
    phrase digits = phrase_of("%" PRIu64, count), grouped;
    char *out = grouped.text;
    for (size_t at = 0, length = strlen(digits.text); at <= length; at++) {
        if (at && at < length && (length - at) % 3 == 0)
            *out++ = ',';
        *out++ = digits.text[at];
    }
    return grouped;
}

phrase phrase_of_objects(uint64_t count)
{
    return phrase_of("%s object%s", phrase_of_count(count).text, count == 1 ? "" : "s");
}

phrase phrase_of_distance(int64_t distance)
{
    if (distance == JITLAMP_DISTANCE_NONE)
        return phrase_of("-");
    return distance < JITLAMP_DISTANCE_SYSTEM ? phrase_of("%" PRId64, distance)
                                              : phrase_of("system");
}

phrase phrase_of_file(const char *file)
{
    size_t length = strlen(file);
    if (length <= LONGEST_NAME / 2)
        return phrase_of_name(file);
    const char *end = file + length - LONGEST_NAME / 2, *slash = strchr(end, '/');
    while ((*end & 0xc0) == 0x80)
        end++;
    return phrase_of("...%s", phrase_of_name(slash ? slash : end).text);
}

phrase phrase_of_source(const snapshot *snapshot, uint32_t node)
{
    const script_location *location = snapshot_location(snapshot, node);
    const char *file = location ? snapshot_script_name(snapshot, location->script) : NULL;
    if (!file)
        return phrase_of("%s", "");
    return phrase_of("%s:%" PRIu64, phrase_of_file(file).text, (uint64_t)location->line + 1);
}

phrase phrase_of_class(const snapshot *snapshot, uint32_t class_id)
{
    const class_row *row = &snapshot->classes.rows.items[class_id];
    phrase name = phrase_of_name(class_name(&snapshot->classes, class_id));
    if (!row->key.is_located || !row->has_namesake)
        return name;
    const char *file = snapshot_script_name(snapshot, row->key.script);
    if (file)
        return phrase_of("%s (%s:%" PRIu64 ":%" PRIu64 ")", name.text, phrase_of_file(file).text,
                         (uint64_t)row->key.line + 1, (uint64_t)row->key.column + 1);
    return phrase_of("%s (script %" PRIu32 ", line %" PRIu64 ":%" PRIu64 ")", name.text,
                     row->key.script, (uint64_t)row->key.line + 1, (uint64_t)row->key.column + 1);
}

phrase phrase_of_node(const snapshot *snapshot, uint32_t node)
{
    const char *name = node_name(&snapshot->graph, node);
    const char *class_id = snapshot_class_name(snapshot, node);
    node_kind kind = node_kind_of(&snapshot->graph, node);
    if (node == snapshot->graph.root)
        return phrase_of("(root)");
    if (kind == NODE_CLOSURE)
        return phrase_of("%s()", *name ? phrase_of_name(name).text : "function ");
    if (kind == NODE_STRING)
        return phrase_of("\"%s\"", phrase_of_start(name, LONGEST_CONTENTS).text);
    return phrase_of_name(!*name || (kind == NODE_OBJECT && !strcmp(name, "Object")) ? class_id
                                                                                     : name);
}

/* Their own name says more than `Function` or `(system)`. But a string's is its contents, and in a
 * file with types of its own, any single object may be a string. */
phrase phrase_of_members(const snapshot *snapshot, uint32_t example, uint32_t count,
                         bool share_name)
{
    node_kind kind = node_kind_of(&snapshot->graph, example);
    if (share_name && kind != NODE_OBJECT && kind != NODE_STRING &&
        (kind != NODE_OTHER || count > 1))
        return phrase_of_node(snapshot, example);
    return phrase_of_class(snapshot, class_of(&snapshot->classes, example));
}

phrase phrase_of_edge(const snapshot *snapshot, uint32_t edge, bool is_any)
{
    const graph *graph = &snapshot->graph;
    const char *name = edge_name(graph, edge);
    edge_kind kind = edge_kind_of(graph, edge);
    if (graph->edge_traits[edge] & EDGE_PAIRED)
        return phrase_of("{its value in a WeakMap}");
    /* V8 says after a slot's index what the slot is for. */
    const char *purpose = name ? name + strspn(name, "0123456789") : "";
    phrase label =
        is_any ? phrase_of("*%s", strncmp(purpose, " / ", 3) ? "" : phrase_of_name(purpose).text)
        : name ? phrase_of_name(name)
        : edge_label(graph, edge) == UINT32_MAX ? phrase_of("?")
                                                : phrase_of("%" PRIu32, edge_label(graph, edge));
    if (kind == EDGE_ELEMENT || (kind == EDGE_PROPERTY && is_any))
        return phrase_of("[%s]", label.text);
    if (kind == EDGE_CONTEXT)
        return phrase_of("variable %s", label.text);
    return kind == EDGE_PROPERTY || kind == EDGE_OTHER ? phrase_of(".%s", label.text)
                                                       : phrase_of("{%s}", label.text);
}

void print_written(const char *path, uint64_t size, const char *more)
{
    print_escaped("Wrote ", path, phrase_of(" (%s).%s\n", readable_size_of(size).text, more).text);
}

const char *heap_reader_note(const snapshot *snapshot)
{
    const origin *origin = &snapshot->graph.origin;
    return origin->format == FORMAT_V8 ? NULL : origin->note.items;
}

double percent_of_heap(const snapshot *snapshot, uint64_t size)
{
    return size ? 100.0 * (double)size / (double)snapshot_total_size(snapshot) : 0;
}

/* Many readers of JSON would round a larger number. */
json_t *json_of_id(const snapshot *snapshot, uint32_t node)
{
    uint64_t id = wide_get(&snapshot->graph.ids, node);
    return id >> 53 ? json_sprintf("%" PRIu64, id) : json_of_count(id);
}

static json_t *json_of_location(const snapshot *snapshot, script_location location)
{
    const char *file = snapshot_script_name(snapshot, location.script);
    return json_pack("{sI sI sI so*}", "script_id", (json_int_t)location.script, "line",
                     (json_int_t)location.line + 1, "column", (json_int_t)location.column + 1,
                     "file", file ? json_of_text(file) : NULL);
}

json_t *json_of_class(const snapshot *snapshot, uint32_t class_id)
{
    class_key key = snapshot->classes.rows.items[class_id].key;
    script_location location = {NO_NODE, key.script, key.line, key.column};
    return json_pack("{so so*}", "name", json_of_text(class_name(&snapshot->classes, class_id)),
                     "location", key.is_located ? json_of_location(snapshot, location) : NULL);
}

json_t *json_of_source(const snapshot *snapshot, uint32_t node)
{
    const script_location *location = snapshot_location(snapshot, node);
    return json_pack("{so so*}", "name", json_of_text(node_name(&snapshot->graph, node)),
                     "location", location ? json_of_location(snapshot, *location) : NULL);
}

json_t *json_of_node(const snapshot *snapshot, uint32_t node)
{
    return json_pack("{so so so so so sI}", "id", json_of_id(snapshot, node), "class",
                     json_of_text(snapshot_class_name(snapshot, node)), "name",
                     json_of_text(node_name(&snapshot->graph, node)), "shallow_size",
                     json_of_count(snapshot_shallow(snapshot, node)), "retained_size",
                     json_of_count(snapshot_retained(snapshot, node)), "distance",
                     (json_int_t)snapshot_distance(snapshot, node));
}
