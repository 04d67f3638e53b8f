/* The nodes that a name stands for: the members of a class, or objects with a name of their own. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_SELECT_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_SELECT_H

#include "tools/snapshot/snapshot.h"

/* A user types a name as a report has printed it, so the caller says which names match. */
typedef struct name_matcher {
    bool (*matches_class)(const snapshot *snapshot, uint32_t class_id, const char *wanted);
    /* The answer may depend only on the node's name, and on whether it is a function. */
    bool (*matches_node)(const snapshot *snapshot, uint32_t node, const char *wanted);
    const char *wanted;
} name_matcher;

/* All zeros is an empty one, and free(nodes) releases it. */
typedef struct node_selection {
    uint64_t *nodes; /* a bit for each node */
    bool has_match;
} node_selection;

/* These add to the selection, and are false when memory has run out. */

/* A name may belong to several classes. As in the summary, objects of no size are left out. */
bool select_by_class(node_selection *selection, const snapshot *snapshot,
                     const name_matcher *matcher);

/* Strings are left out, since their names are their contents. */
bool select_by_name(node_selection *selection, const snapshot *snapshot,
                    const name_matcher *matcher);

#endif
