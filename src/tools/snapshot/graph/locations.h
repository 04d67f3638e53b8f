/* Where in the source a node comes from. For V8 that is a function's definition, or that of an
 * object's constructor. Ruby gives the line that allocated an object, and Java a frame's line. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_GRAPH_LOCATIONS_H
#define JITLAMP_TOOLS_SNAPSHOT_GRAPH_LOCATIONS_H

#include "tools/system/name_set.h"

typedef struct script_location {
    uint32_t node;
    uint32_t script;
    uint32_t line; /* these two count from 0 */
    uint32_t column;
} script_location;

/* The names of source files, by the numbers that locations have. All zeros is an empty table. */
typedef struct scripts {
    name_set names;
    map numbers; /* from a script to its name's number plus one */
} scripts;

/* False when memory has run out. A script keeps its first name, and an empty one is no name. */
bool scripts_add(scripts *scripts, uint32_t script, const char *name);
/* NULL if the file gives it none. */
const char *scripts_name(const scripts *scripts, uint32_t script);
void scripts_release(scripts *scripts);

/* Sorts by node, for locations_find. */
void locations_sort(script_location *locations, size_t count);
/* NULL if the node has none. */
const script_location *locations_find(const script_location *locations, size_t count,
                                      uint32_t node);

#endif
