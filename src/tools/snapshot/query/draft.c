#include "tools/snapshot/query/draft.h"

#include "base/status.h"
#include "tools/system/output.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>

enum {
    NODE_FIELDS = 7
};

static json_t *list_of(const char *const *names, size_t count)
{
    json_t *list = json_array();
    for (size_t at = 0; at < count && list; at++) {
        if (json_array_append_new(list, json_string(names[at]))) {
            json_decref(list);
            list = NULL;
        }
    }
    return list;
}

/* The ids of the nodes that stand for many mean nothing in another file. */
static char *header_of(const draft *draft)
{
    const origin *original = draft->original;
    json_t *meta = json_pack(
        "{s[sssssss] s[ossssss] s[sss] s[oss] s[ssssss] s[sssss] s[ss] s[ssss]}", "node_fields",
        "type", "name", "id", "self_size", "edge_count", "trace_node_id", "detachedness",
        "node_types", list_of(node_kind_names, NODE_OTHER), "string", "number", "number", "number",
        "number", "number", "edge_fields", "type", "name_or_index", "to_node", "edge_types",
        list_of(edge_kind_names, EDGE_INVISIBLE), "string_or_number", "node",
        "trace_function_info_fields", "function_id", "name", "script_name", "script_id", "line",
        "column", "trace_node_fields", "id", "function_info_index", "count", "size", "children",
        "sample_fields", "timestamp_us", "last_assigned_id", "location_fields", "object_index",
        "script_id", "line", "column");
    json_t *header =
        json_pack("{so sI sI si sI s{si sb sb ss*}}", "meta", meta, "node_count",
                  (json_int_t)draft->nodes.count, "edge_count", (json_int_t)draft->edges.count,
                  "trace_function_count", 0, "extra_native_bytes", (json_int_t)original->extra_size,
                  "jitlamp", "version", 1, "stable_ids", false, "strings_omitted",
                  original->omits_strings, "note", original->note.items);
    bool is_whole = !original->resident_size ||
                    !json_object_set_new(header, "resident_bytes",
                                         json_integer((json_int_t)original->resident_size));
    char *text = is_whole ? json_dumps(header, JSON_COMPACT) : NULL;
    json_decref(header);
    return text;
}

static void print_records(FILE *out, const draft *draft)
{
    fputs(",\n\"nodes\":[", out);
    for (size_t at = 0; at < draft->nodes.count; at++) {
        const draft_node *node = &draft->nodes.items[at];
        fprintf(out, "%s%d,%" PRIu32 ",%" PRIu32 ",%" PRIu32 ",%" PRIu32 ",0,0\n", at ? "," : "",
                node->kind, node->name, node->id, node->size, node->edge_count);
    }
    fputs("],\n\"edges\":[", out);
    for (size_t at = 0; at < draft->edges.count; at++) {
        const draft_edge *edge = &draft->edges.items[at];
        fprintf(out, "%s%d,%" PRIu32 ",%" PRIu64 "\n", at ? "," : "", edge->kind, edge->name,
                (uint64_t)edge->target * NODE_FIELDS);
    }
    fputs("],\n\"trace_function_infos\":[],\n\"trace_tree\":[],\n\"samples\":[],\n\"locations\":[",
          out);
    for (size_t at = 0; at < draft->locations.count; at++) {
        const script_location *source = &draft->locations.items[at];
        fprintf(out, "%s%" PRIu64 ",%" PRIu32 ",%" PRIu32 ",%" PRIu32 "\n", at ? "," : "",
                (uint64_t)source->node * NODE_FIELDS, source->script, source->line, source->column);
    }
    fputs("],\n\"strings\":[", out);
}

static bool print_draft(FILE *out, const draft *draft)
{
    char *header = header_of(draft);
    if (!header)
        return false;
    fprintf(out, "{\"snapshot\":%s", header);
    free(header);
    print_records(out, draft);
    text quoted = {0};
    bool has_memory = true;
    for (uint32_t at = 0; at < name_set_count(&draft->strings) && has_memory; at++) {
        quoted.count = 0;
        if ((has_memory = string_quote(&quoted, name_set_at(&draft->strings, at))))
            fprintf(out, "%s%s", at ? ",\n" : "", quoted.items);
    }
    free(quoted.items);
    fputs("]}\n", out);
    return has_memory && !ferror(out);
}

jitlamp_status draft_write(const draft *draft, const char *path, uint64_t *file_size,
                           jitlamp_error *error)
{
    char *bytes = NULL;
    size_t count = 0;
    FILE *out = open_memstream(&bytes, &count);
    bool has_memory = out && print_draft(out, draft);
    has_memory &= out && !fclose(out);
    jitlamp_status status =
        has_memory ? output_save_private(path, bytes, count, error) : FAIL_NO_MEMORY(error);
    free(bytes);
    *file_size = count;
    return status;
}

void draft_release(draft *draft)
{
    free(draft->nodes.items);
    free(draft->edges.items);
    free(draft->locations.items);
    name_set_release(&draft->strings);
}
