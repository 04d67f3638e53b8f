/* The "snapshot" header of a file: its counts, its types, and where each field is in a record. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_LAYOUT_H
#define JITLAMP_TOOLS_SNAPSHOT_LAYOUT_H

#include "tools/snapshot/string_table.h"

/* The types that V8 has, in its order. A file numbers its types as it likes, and may add others. */
typedef enum node_kind {
    NODE_HIDDEN,
    NODE_ARRAY,
    NODE_STRING,
    NODE_OBJECT,
    NODE_CODE,
    NODE_CLOSURE,
    NODE_REGEXP,
    NODE_NUMBER,
    NODE_NATIVE,
    NODE_SYNTHETIC,
    NODE_CONCATENATED_STRING,
    NODE_SLICED_STRING,
    NODE_SYMBOL,
    NODE_BIGINT,
    NODE_OBJECT_SHAPE,
    NODE_OTHER
} node_kind;

typedef enum edge_kind {
    EDGE_CONTEXT,
    EDGE_ELEMENT,
    EDGE_PROPERTY,
    EDGE_INTERNAL,
    EDGE_HIDDEN,
    EDGE_SHORTCUT,
    EDGE_WEAK,
    EDGE_INVISIBLE,
    EDGE_OTHER
} edge_kind;

extern const char *const node_kind_names[NODE_OTHER];
extern const char *const edge_kind_names[EDGE_OTHER];

#define NO_FIELD SIZE_MAX

typedef struct type_list {
    string_table names;
    VECTOR(uint8_t) kinds;
} type_list;

typedef struct layout {
    struct {
        size_t fields, type, name, id, size, edge_count;
        size_t detachedness; /* or NO_FIELD */
    } node;
    struct {
        size_t fields, type, name, target;
    } edge;
    struct {
        size_t fields; /* 0 if the file has no locations */
        size_t node, script, line, column;
    } location;
    type_list node_types;
    type_list edge_types;
    uint32_t node_count;
    uint32_t edge_count;
    uint32_t root;
    uint64_t extra_size; /* native memory that no node stands for */
    /* What jitlamp's writer says of its file. */
    bool has_unstable_ids;
    bool omits_strings;
    text note; /* no items if there is none */
} layout;

/* `layout` is all zeros. Call layout_release in any case. */
jitlamp_status layout_parse(layout *layout, const text *header, const char *path,
                            jitlamp_error *error);
void layout_release(layout *layout);

#endif
