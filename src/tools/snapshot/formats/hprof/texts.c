#include "tools/snapshot/formats/hprof/texts.h"

void java_texts_begin(java_texts *texts, const java_classes *classes, hprof_contents *contents,
                      builder *builder)
{
    texts->node_count = builder->graph->node_count;
    builder_check(builder, COLUMN_CREATE(texts->arrays, bits_rows(texts->node_count)) &&
                               COLUMN_CREATE(texts->utf16_arrays, bits_rows(texts->node_count)));
    texts->has_coder =
        java_field_offset(contents, builder, java_class_named(classes, builder, "java.lang.String"),
                          "coder", JAVA_BYTE, &texts->coder_offset);
    uint64_t shift = 0;
    java_static_value(contents, builder,
                      java_class_named(classes, builder, "java.lang.StringUTF16"), "HI_BYTE_SHIFT",
                      &shift);
    texts->is_big_endian = shift;
}

void java_texts_mark(java_texts *texts, uint32_t array, const uint8_t *values, size_t size)
{
    if (!texts->utf16_arrays || array == NO_NODE)
        return;
    bits_add(texts->arrays, array);
    if (texts->has_coder && texts->coder_offset < size && values[texts->coder_offset])
        bits_add(texts->utf16_arrays, array);
}

/* A char[] is big-endian, like all of the file, and a byte[] is as the JVM had it. */
static uint32_t read_text(const java_texts *texts, builder *builder, hprof_record array,
                          uint32_t node)
{
    char bytes[LONGEST_TEXT * CODE_UNIT_ROOM];
    text decoded = {bytes, 0, sizeof bytes};
    bool has_chars = array.element_type == JAVA_CHAR;
    unsigned width = has_chars || bits_have(texts->utf16_arrays, node) ? 2 : 1;
    array.body.is_big_endian = has_chars || texts->is_big_endian;
    for (size_t count = 0; count < LONGEST_TEXT && cursor_left(&array.body) >= width; count++) {
        uint32_t unit = width == 1 ? *array.body.at++ : (uint32_t)cursor_number(&array.body, 2);
        if (unit && unit < 0x80)
            bytes[decoded.count++] = (char)unit;
        else
            string_put_code_unit(&decoded, 0, unit);
    }
    return builder_text(builder, bytes, decoded.count, cursor_left(&array.body) >= width);
}

static uint32_t type_name_of(const builder *builder, uint32_t node)
{
    return builder->type_strings.items[builder->graph->node_types[node]];
}

/* A string whose characters the dump lacks is an object like any other. */
static void name_string(const java_texts *texts, builder *builder, uint32_t node)
{
    graph *graph = builder->graph;
    FOR_EACH_EDGE (edge, graph, node) {
        uint32_t array = graph->targets[edge];
        if (bits_have(texts->arrays, array) &&
            graph->node_names.low[array] != type_name_of(builder, array)) {
            graph->node_names.low[node] = graph->node_names.low[array];
            return;
        }
    }
    graph->node_traits[node] = NODE_OBJECT;
}

/* Each array has its text for a name, just until its strings have taken it. */
void java_texts_read(const java_texts *texts, hprof_walk *walk, builder *builder)
{
    graph *graph = builder->graph;
    uint32_t node = (uint32_t)builder->group_strings.count;
    for (hprof_record record; node < graph->node_count && hprof_walk_next(walk, &record);) {
        if (record.tag == HPROF_PRIMITIVE_ARRAY && bits_have(texts->arrays, node))
            graph->node_names.low[node] = read_text(texts, builder, record, node);
        node += record.tag >= HPROF_CLASS && record.tag <= HPROF_PRIMITIVE_ARRAY;
    }
    for (node = 0; node < graph->node_count; node++)
        if (node_kind_of(graph, node) == NODE_STRING)
            name_string(texts, builder, node);
    for (node = 0; node < graph->node_count; node++)
        if (bits_have(texts->arrays, node) && node_kind_of(graph, node) != NODE_STRING)
            graph->node_names.low[node] = type_name_of(builder, node);
}

void java_texts_release(java_texts *texts)
{
    COLUMN_RELEASE(texts->arrays, bits_rows(texts->node_count));
    COLUMN_RELEASE(texts->utf16_arrays, bits_rows(texts->node_count));
}
