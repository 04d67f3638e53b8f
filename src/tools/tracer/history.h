/* Each thread's last events and open spans. They are handed over in the course of a merge, just as
 * `trace print` gets them. */
#ifndef JITLAMP_TOOLS_TRACER_HISTORY_H
#define JITLAMP_TOOLS_TRACER_HISTORY_H

#include "tools/events/merge.h"
#include "tools/tracer/rings.h"

typedef struct history_visitor {
    /* `thread` is an index among the process's. Events come in the order of time. */
    void (*event)(void *context, size_t thread, const merged_event *event);
    /* Spans come in no order, but each once: `index` counts from the outermost, up to `count`.
     * An entry that has been overwritten has no words. */
    void (*open_span)(void *context, size_t thread, size_t index, size_t count,
                      const merged_event *entry);
    void *context;
} history_visitor;

/* `last` is the events to give of each thread. */
void history_visit(const rings *rings, process *process, uint64_t last,
                   const history_visitor *visitor);

#endif
