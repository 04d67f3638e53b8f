/* The kinds of node and edge. They are V8's, and the other formats' readers choose the nearest. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_GRAPH_KINDS_H
#define JITLAMP_TOOLS_SNAPSHOT_GRAPH_KINDS_H

#include "tools/snapshot/graph/strings.h"

/* In V8's order. A file numbers its types as it likes, and may add others. */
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

/* What the name of a DOM node begins with when it is in no document. */
#define DETACHED_PREFIX "Detached "

extern const char *const node_kind_names[NODE_OTHER];
extern const char *const edge_kind_names[EDGE_OTHER];

/* A file's own names for its types of node, each with the kind that it counts as. */
typedef struct type_list {
    string_table names;
    VECTOR(uint8_t) kinds;
} type_list;

#endif
