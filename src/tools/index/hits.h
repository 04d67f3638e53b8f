/* The symbols that a lookup has found. They are checked whole as they are added, so that a visitor
 * never sees the first half of an answer from a damaged file. */
#ifndef JITLAMP_TOOLS_INDEX_HITS_H
#define JITLAMP_TOOLS_INDEX_HITS_H

#include "containers/vector.h"
#include "tools/index/store.h"
#include "tools/system/arena.h"

#include <jitlamp/index.h>

/* The status with which a lookup says that the file is damaged. */
#define FAIL_DAMAGED(error) FAIL(error, JITLAMP_ERROR_BAD_FILE, "the index is damaged")

typedef struct lookup_hit {
    jitlamp_symbol symbol;
    const stored_symbol *stored;
} lookup_hit;

/* Begin with all zeros but for the store. */
typedef struct hits {
    _Alignas(64) const store *store;
    VECTOR(lookup_hit) found;
    arena memory;
    /* The name last spelt: its parts, innermost first, and the whole. */
    VECTOR(const stored_name *) parts;
    text qualified;
    text brief;
} hits;

/* Fills `parts`, and then `qualified` from them. */
jitlamp_status hits_read_parts(hits *hits, reference name, jitlamp_error *error);
jitlamp_status hits_join_parts(hits *hits, jitlamp_error *error);

/* The symbol's name is in `parts`. */
jitlamp_status hits_add(hits *hits, const stored_symbol *symbol, jitlamp_error *error);

/* Visits the hits of `count` sets in order, each once. */
jitlamp_status hits_visit(hits *sets, size_t count, jitlamp_symbol_visitor *visit, void *context,
                          jitlamp_error *error);

void hits_release(hits *hits);

#endif
