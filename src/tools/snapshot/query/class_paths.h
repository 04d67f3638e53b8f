/* Why the objects of each class are alive, for many classes in one pass over the heap. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_CLASS_PATHS_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_CLASS_PATHS_H

#include "tools/snapshot/query/paths.h"

enum {
    PATHS_PER_CLASS = 3
};

/* The groups of one class that retain most, the largest first. */
typedef struct class_paths {
    uint32_t count;
    path_group groups[PATHS_PER_CLASS];
} class_paths;

typedef VECTOR(class_paths) class_paths_list;

/* Fills the empty `list` with an item for each class of the ranking. Where paths are very long, it
 * leaves out enough that spelling out the rest takes time in proportion to the heap. False when
 * memory has run out. */
bool class_paths_find(class_paths_list *list, const routes *routes);

#endif
