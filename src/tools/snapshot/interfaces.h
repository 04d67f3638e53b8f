/* Plain objects are classed by their properties, as in DevTools. A list of properties that is
 * common enough is an interface, named "{x, y}". An object takes the interface with the most
 * properties among those that it has all of, and the more common of two that tie. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_INTERFACES_H
#define JITLAMP_TOOLS_SNAPSHOT_INTERFACES_H

#include "tools/snapshot/graph/graph.h"
#include "tools/system/name_set.h"

/* The exact lists of properties that a graph's plain objects have. All zeros is an empty one. */
typedef struct shapes {
    name_set lists; /* each an array of the graph's strings */
    VECTOR(uint32_t) counts;
    VECTOR(uint32_t) scratch;
} shapes;

/* An interface's need for a property. One that needs a name twice has two needs. */
typedef struct need {
    uint32_t interface;
    uint32_t repeat; /* how many times the object has had the name before */
    uint32_t next;   /* for the same property, or NO_NAME */
} need;

/* All zeros is an empty set. It does not refer to any graph, so it can class another's objects. */
typedef struct interfaces {
    name_set names; /* the most common first */
    VECTOR(uint32_t) sizes;
    name_set properties;
    VECTOR(uint32_t) first_needs; /* by property */
    VECTOR(need) needs;
} interfaces;

/* Counts a plain object, and returns its shape. NO_NAME when memory has run out. */
uint32_t shapes_add(shapes *shapes, const graph *graph, uint32_t node);
void shapes_release(shapes *shapes);

/* These are false when memory has run out. The second fills in each shape's interface or NO_NAME.
 */
bool interfaces_infer(interfaces *interfaces, const shapes *shapes, const graph *graph);
bool interfaces_match(const interfaces *interfaces, const shapes *shapes, const graph *graph,
                      uint32_t *matches);
void interfaces_release(interfaces *interfaces);

#endif
