/* The text of a .heapsnapshot, for all that jitlamp writes: the embedded writer streams it from a
 * live heap, and `heap shrink` makes it from another file. A file is its header, and then each part
 * in the order of their openings below. Each call returns the end of what it wrote. */
#ifndef JITLAMP_FORMAT_HEAP_FILE_H
#define JITLAMP_FORMAT_HEAP_FILE_H

#include "base/decimal.h"

#include <stdbool.h>

enum {
    HEAP_FILE_NODE_FIELDS = 6,
    /* What a call may write over. */
    HEAP_FILE_HEADER_ROOM = 1280,
    HEAP_FILE_RECORD_ROOM = 5 * DECIMAL_ROOM
};

/* Each of these ends what comes before it. The parts that stay empty are there because some readers
 * want them. The caller quotes the strings, since a live heap's are cut and a file's are not. */
#define HEAP_FILE_NOTE ",\"note\":" /* may be left out; a string follows */
#define HEAP_FILE_NODES "}},\n\"nodes\":["
#define HEAP_FILE_EDGES "],\n\"edges\":["
#define HEAP_FILE_LOCATIONS                                                                        \
    "],\n\"trace_function_infos\":[],\n\"trace_tree\":[],\n\"samples\":[],\n\"locations\":["
#define HEAP_FILE_STRINGS "],\n\"strings\":["
#define HEAP_FILE_NEXT_STRING ",\n"
#define HEAP_FILE_END "]}\n"

typedef struct heap_file_header {
    uint64_t node_count;
    uint64_t edge_count;
    uint64_t resident_bytes; /* this and the next two are left out if they are 0 */
    uint64_t extra_native_bytes;
    uint64_t time; /* in milliseconds since 1970 */
    bool has_stable_ids;
    bool omits_strings;
} heap_file_header;

static inline char *heap_file_begin(char *out, const heap_file_header *header)
{
    static const char meta[] =
        "{\"snapshot\":{\"meta\":{"
        "\"node_fields\":[\"type\",\"name\",\"id\",\"self_size\",\"edge_count\",\"detachedness\"],"
        "\"node_types\":[[\"hidden\",\"array\",\"string\",\"object\",\"code\",\"closure\","
        "\"regexp\","
        "\"number\",\"native\",\"synthetic\",\"concatenated string\",\"sliced string\",\"symbol\","
        "\"bigint\",\"object shape\"],\"string\",\"number\",\"number\",\"number\",\"number\"],"
        "\"edge_fields\":[\"type\",\"name_or_index\",\"to_node\"],"
        "\"edge_types\":[[\"context\",\"element\",\"property\",\"internal\",\"hidden\","
        "\"shortcut\","
        "\"weak\"],\"string_or_number\",\"node\"],"
        "\"trace_function_info_fields\":[\"function_id\",\"name\",\"script_name\",\"script_id\","
        "\"line\",\"column\"],"
        "\"trace_node_fields\":[\"id\",\"function_info_index\",\"count\",\"size\",\"children\"],"
        "\"sample_fields\":[\"timestamp_us\",\"last_assigned_id\"],"
        "\"location_fields\":[\"object_index\",\"script_id\",\"line\",\"column\"]}";
    _Static_assert(sizeof meta + 352 <= HEAP_FILE_HEADER_ROOM, "room for what follows");
    out = decimal_write(stpcpy(stpcpy(out, meta), ",\"node_count\":"), header->node_count);
    out = decimal_write(stpcpy(out, ",\"edge_count\":"), header->edge_count);
    out = stpcpy(out, ",\"trace_function_count\":0");
    if (header->resident_bytes)
        out = decimal_write(stpcpy(out, ",\"resident_bytes\":"), header->resident_bytes);
    if (header->extra_native_bytes)
        out = decimal_write(stpcpy(out, ",\"extra_native_bytes\":"), header->extra_native_bytes);
    out = stpcpy(out, ",\"jitlamp\":{\"version\":1,\"stable_ids\":");
    out = stpcpy(out, header->has_stable_ids ? "true" : "false");
    if (header->time)
        out = decimal_write(stpcpy(out, ",\"time\":"), header->time);
    return stpcpy(stpcpy(out, ",\"strings_omitted\":"), header->omits_strings ? "true" : "false");
}

/* Before each record but the first of its part. */
static inline char *heap_file_comma(char *out)
{
    *out = ',';
    return out + 1;
}

/* Types are numbered as `meta` lists them, and a name is an index in the strings. */
static inline char *heap_file_node(char *out, const decimal_table *decimals, unsigned type,
                                   uint64_t name, uint32_t id, uint32_t size, uint64_t edge_count)
{
    out = decimal_write_small(decimals, out, type);
    out = decimal_write_small(decimals, heap_file_comma(out), name);
    out = decimal_write_large(decimals, heap_file_comma(out), id);
    out = decimal_write_small(decimals, heap_file_comma(out), size);
    out = decimal_write_small(decimals, heap_file_comma(out), edge_count);
    return mempcpy(out, ",0\n", 3);
}

/* `target` counts nodes. */
static inline char *heap_file_edge(char *out, const decimal_table *decimals, unsigned type,
                                   uint64_t name, uint64_t target)
{
    *out++ = (char)('0' + type);
    out = decimal_write_small(decimals, heap_file_comma(out), name);
    out = decimal_write_large(decimals, heap_file_comma(out), target * HEAP_FILE_NODE_FIELDS);
    *out = '\n';
    return out + 1;
}

/* Lines and columns count from 0. */
static inline char *heap_file_location(char *out, uint64_t node, uint32_t script, uint32_t line,
                                       uint32_t column)
{
    out = decimal_write(out, node * HEAP_FILE_NODE_FIELDS);
    out = decimal_write(heap_file_comma(out), script);
    out = decimal_write(heap_file_comma(out), line);
    out = decimal_write(heap_file_comma(out), column);
    *out = '\n';
    return out + 1;
}

#endif
