#include "tools/snapshot/query/draft.h"

#include "base/status.h"
#include "format/heap_file.h"
#include "tools/system/output.h"

static bool append(text *file, const char *part)
{
    return text_append(file, part, strlen(part));
}

/* The ids of the nodes that stand for many mean nothing in another file. */
static bool append_header(text *file, const draft *draft)
{
    const origin *original = draft->original;
    heap_file_header header = {.node_count = draft->nodes.count,
                               .edge_count = draft->edges.count,
                               .resident_bytes = original->resident_size,
                               .extra_native_bytes = original->extra_size,
                               .time = original->time,
                               .omits_strings = original->omits_strings};
    char start[HEAP_FILE_HEADER_ROOM];
    const char *note = original->note.items;
    return text_append(file, start, (size_t)(heap_file_begin(start, &header) - start)) &&
           (!note || (append(file, HEAP_FILE_NOTE) && string_quote(file, note)));
}

/* `record` begins with a comma, which the first of a part goes without. */
static bool append_record(text *file, size_t index, const char *record, const char *end)
{
    record += !index;
    return text_append(file, record, (size_t)(end - record));
}

static bool append_records(text *file, const draft *draft)
{
    decimal_table decimals;
    decimal_fill(&decimals);
    char record[HEAP_FILE_RECORD_ROOM], *out = heap_file_comma(record);
    bool has_memory = append(file, HEAP_FILE_NODES);
    for (size_t at = 0; at < draft->nodes.count && has_memory; at++) {
        draft_node node = draft->nodes.items[at];
        has_memory = append_record(file, at, record,
                                   heap_file_node(out, &decimals, node.kind, node.name, node.id,
                                                  node.size, node.edge_count));
    }
    has_memory = has_memory && append(file, HEAP_FILE_EDGES);
    for (size_t at = 0; at < draft->edges.count && has_memory; at++) {
        draft_edge edge = draft->edges.items[at];
        has_memory = append_record(
            file, at, record, heap_file_edge(out, &decimals, edge.kind, edge.name, edge.target));
    }
    has_memory = has_memory && append(file, HEAP_FILE_LOCATIONS);
    for (size_t at = 0; at < draft->locations.count && has_memory; at++) {
        script_location source = draft->locations.items[at];
        has_memory = append_record(
            file, at, record,
            heap_file_location(out, source.node, source.script, source.line, source.column));
    }
    return has_memory;
}

static bool append_strings(text *file, const name_set *strings)
{
    bool has_memory = append(file, HEAP_FILE_STRINGS);
    for (uint32_t at = 0; at < name_set_count(strings) && has_memory; at++)
        has_memory = (!at || append(file, HEAP_FILE_NEXT_STRING)) &&
                     string_quote(file, name_set_at(strings, at));
    return has_memory && append(file, HEAP_FILE_END);
}

jitlamp_status draft_write(const draft *draft, const char *path, uint64_t *file_size,
                           jitlamp_error *error)
{
    text file = {0};
    bool has_memory = append_header(&file, draft) && append_records(&file, draft) &&
                      append_strings(&file, &draft->strings);
    jitlamp_status status = has_memory ? output_save_private(path, file.items, file.count, error)
                                       : FAIL_NO_MEMORY(error);
    free(file.items);
    *file_size = file.count;
    return status;
}

void draft_release(draft *draft)
{
    free(draft->nodes.items);
    free(draft->edges.items);
    free(draft->locations.items);
    name_set_release(&draft->strings);
}
