/* The scopes around an entry. They are those of its home, which may lie in another unit. Such a
 * unit is outlined once, and all workers share that outline. */
#ifndef JITLAMP_TOOLS_INDEX_SCOPES_H
#define JITLAMP_TOOLS_INDEX_SCOPES_H

#include "tools/dwarf/outline.h"
#include "tools/index/symbol_records.h"

/* A unit, its outline, and the key of each node's qualified name once that is known. */
typedef struct view {
    unit unit;
    outline outline;
    VECTOR(atomic_uint_least64_t) keys;
} view;

/* All zeros is empty, here and below. */
typedef struct shared_views {
    struct {
        _Alignas(64) pthread_mutex_t lock;
        map by_header;
    } shards[SHARD_COUNT];
} shared_views;

typedef struct pending_scope {
    atomic_uint_least64_t *key;
    const char *text; /* NULL if it adds nothing to a name */
    bool is_optional;
} pending_scope;

/* One worker's. */
typedef struct scopes {
    view own;
    shared_views *shared;
    map borrowed;
    VECTOR(pending_scope) pending;
} scopes;

/* Makes `unit` the worker's own. After a fault, the nodes before it are there. */
void scopes_enter(scopes *scopes, const unit *unit, jitlamp_error *fault);

/* The key of the scope that holds `home`, or 0 for the outermost. `hint` is a node of the worker's
 * own unit that may be that entry. */
uint64_t scopes_record(scopes *scopes, symbol_records *records, entry_position home, uint32_t hint,
                       jitlamp_error *fault);

void scopes_release(scopes *scopes);
void shared_views_release(shared_views *views);

#endif
