/* What the reader of each format provides. It turns a file into a graph whose counts and references
 * have been checked, and marks on it which references count. Nothing after that needs the format.
 */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_FORMAT_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_FORMAT_H

#include "tools/snapshot/formats/source.h"
#include "tools/snapshot/graph/rules.h"

typedef struct format {
    /* `start` is the file's first SOURCE_BLOCK bytes, or all of it, once it is decompressed. */
    bool (*recognises)(const uint8_t *start, size_t size);
    /* `graph` and `rules` are all zeros, and the caller releases them in any case. For a summary,
     * strings that can have no bearing on it may be left empty. */
    jitlamp_status (*read)(source *source, graph *graph, rules *rules, jitlamp_error *error);
    /* Fills in `rules->page` while the classes are found. False when memory has run out. NULL if
     * the page is all that the root retains, which the search for dominators finds anyway. */
    bool (*find_page)(rules *rules, const graph *graph);
} format;

#endif
