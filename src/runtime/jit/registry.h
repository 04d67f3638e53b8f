/* The registry's lock, and the listeners: what hears of each change, besides debuggers.
 * A listener is known only by a pointer, so a static link has none that the host never asks for. */
#ifndef JITLAMP_JIT_REGISTRY_H
#define JITLAMP_JIT_REGISTRY_H

#include "runtime/code/function.h"

void registry_lock(void) INTERNAL(registry_lock);
void registry_unlock(void) INTERNAL(registry_unlock);

/* The rest is used under the lock. */
typedef struct listener {
    /* Either function may be NULL; a move has both. The code map has already changed. */
    void (*commit)(const code_function *added, const code_function *removed);
    /* These may be NULL. `prepare` does what can fail, and is false when memory has run out.
     * It is followed by `commit`, or else by `abandon`. */
    bool (*prepare)(const code_function *added);
    void (*abandon)(void);
    bool needs_frames; /* so deferred work cannot wait */
} listener;

typedef enum listener_kind {
    LISTENER_UNWINDER,
    LISTENER_PERF_MAP,
    LISTENER_PERF_DUMP,
    LISTENER_TRACE,
    LISTENER_COUNT
} listener_kind;

extern const listener *listeners[LISTENER_COUNT] INTERNAL(listeners);

/* Where to describe a failure that the next flush reports. NULL if one is waiting already. */
jitlamp_error *registry_pending_error(void) INTERNAL(registry_pending_error);

/* Empty when it is taken, and recycled by whoever took it. */
buffer *registry_scratch(void) INTERNAL(registry_scratch);

#endif
