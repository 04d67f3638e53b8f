/* Each node's class, and each class's row of the summary, as DevTools has them. A class is a name
 * and, for an object whose constructor has one, a source location. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_CLASSES_H
#define JITLAMP_TOOLS_SNAPSHOT_CLASSES_H

#include "tools/snapshot/interfaces.h"
#include "tools/snapshot/tree.h"

#include <jitlamp/snapshot.h>

/* It has no padding, so it can be hashed. */
typedef struct class_key {
    uint32_t name;
    uint32_t is_located;
    uint32_t script;
    uint32_t line;
    uint32_t column;
} class_key;

typedef struct class_row {
    class_key key;
    uint32_t count; /* of the nodes that have a size, which are all that the figures cover */
    uint64_t shallow_size;
    uint64_t retained_size;
    int64_t distance;
    bool has_namesake;    /* another class with a count has its name */
    uint32_t reached;     /* how many of them have a distance */
    uint32_t covered_end; /* while measuring: the end of the last instance that counted */
} class_row;

/* All zeros before it is filled in. */
typedef struct classes {
    wide_column of_nodes;
    VECTOR(class_row) rows;
    name_set names;
    name_set keys; /* numbered as the rows are */
    interfaces interfaces;
    VECTOR(uint32_t) ranking; /* the classes that have a count, by falling retained size */
} classes;

/* Takes over the graph's `node_types`. Plain objects are classed by `borrowed` if that is not NULL,
 * so that two snapshots agree. This and classes_measure are false when memory has run out. */
bool classes_assign(classes *classes, graph *graph, const interfaces *borrowed);

static inline uint32_t class_of(const classes *classes, uint32_t node)
{
    return narrow_get(&classes->of_nodes, node);
}

/* For each node that has a distance, once the sizes are final. */
static inline void classes_note_distance(classes *classes, const graph *graph, uint32_t node,
                                         int64_t distance)
{
    class_row *row = &classes->rows.items[class_of(classes, node)];
    if (wide_get(&graph->sizes, node) && (!row->reached++ || distance < row->distance))
        row->distance = distance;
}

bool classes_measure(classes *classes, const graph *graph, const tree *tree);

static inline const char *class_name(const classes *classes, uint32_t class_id)
{
    return name_set_at(&classes->names, classes->rows.items[class_id].key.name);
}

void classes_release(classes *classes, const graph *graph);

#endif
