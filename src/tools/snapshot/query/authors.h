/* Telling the user's part of a heap from what came with the runtime and the libraries. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_AUTHORS_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_AUTHORS_H

#include "tools/snapshot/query/conventions.h"
#include "tools/snapshot/query/cuts.h"

/* How many steps at the start of a path are the runtime's own. They end before the holder and its
 * field. */
size_t authors_runtime_steps(const snapshot *snapshot, const path *path, const holder *holder);

/* Who wrote a module, or one of Ruby's classes or methods. */
authorship authors_of_module(const snapshot *snapshot, uint32_t module);

/* Whether a holder is where the runtime keeps modules, classes or methods that it has loaded. */
bool authors_holds_modules(const snapshot *snapshot, const holder *holder);
bool authors_passes_module_table(const snapshot *snapshot, const path *path);

/* Whether a holder is a library's own variable, as against one of the user's. */
bool authors_is_library_state(const snapshot *snapshot, const cut *cut);

/* The function, frame or object with a source location that says most about `node`: one of the
 * user's that it retains, or else itself. NO_NODE if there is none. */
uint32_t authors_source_of(const snapshot *snapshot, uint32_t node);

#endif
