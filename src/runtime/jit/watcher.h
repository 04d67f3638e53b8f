/* Who is looking, and committing a change so that what they have loaded stays true. */
#ifndef JITLAMP_JIT_WATCHER_H
#define JITLAMP_JIT_WATCHER_H

#include "runtime/jit/rewrite.h"

typedef enum watcher {
    WATCHER_NONE,
    WATCHER_STOCK,    /* loads what is listed when it attaches, and what is announced after */
    WATCHER_EXTENSION /* copies what is listed at each stop */
} watcher;

void watcher_assume_stock(bool assume) INTERNAL(watcher_assume_stock);

/* Looks, and regroups the objects if a debugger has come or gone. */
watcher watcher_look(void) INTERNAL(watcher_look);

/* Commits a prepared change, and first erases `removed` if it is not NULL. If a debugger has come
 * or gone since the last look, it discards the change and returns false: plan again. */
bool watcher_commit(change *change, const code_function *removed) INTERNAL(watcher_commit);

/* Tells a stock debugger of a listed object as it is. */
void watcher_announce(jit_object *object) INTERNAL(watcher_announce);

void watcher_release(void) INTERNAL(watcher_release);

#endif
