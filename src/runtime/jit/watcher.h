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

/* Looks, and if a debugger has come or gone, marks every object as loaded or not. */
watcher watcher_look(void) INTERNAL(watcher_look);

/* Commits a prepared change, and first erases `removed` if it is not NULL. If a debugger has come
 * or gone since the last look, it discards the change and returns false: plan again. */
bool watcher_commit(change *change, const code_function *removed) INTERNAL(watcher_commit);

/* An object that a change replaces while a stock debugger is using it stays loaded. This unloads
 * all such, if the debugger's command has ended or `is_forced`. */
void watcher_unload_replaced(bool is_forced) INTERNAL(watcher_unload_replaced);

#endif
