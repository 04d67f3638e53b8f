/* Copying some of the events of traces that are still being written into a new trace.
 *
 * The same source may be given again and again, and each record is taken once. Blocks are made
 * anew, so that their counts and depths are those of the records that were kept. */
#ifndef JITLAMP_TOOLS_EVENTS_EXCERPT_H
#define JITLAMP_TOOLS_EVENTS_EXCERPT_H

#include "tools/events/files.h"
#include "tools/system/output.h"

/* The caller sets the first three, and zeroes the rest. */
typedef struct excerpt {
    output output;
    const char *selection;
    /* It takes records at once. Otherwise it waits until their block is full, or the source is the
     * last, and so wastes no room. */
    bool is_eager;

    uint64_t size;
    uint64_t events;
    uint64_t overwritten; /* before they could be taken */
    uint64_t lost;        /* by the host */
    bool lacks_newest;    /* some of the host's rings could not be read to their end */
    map rings;            /* to their positions */
    map catalog;          /* from each of its blocks to the words that have been copied */
    arena arena;
} excerpt;

/* Empties the file, and writes its first block. What has been taken is not taken again. */
jitlamp_status excerpt_restart(excerpt *excerpt, jitlamp_error *error);

/* Takes the new records of the trace at a descriptor, but none from before `start_ticks`. */
jitlamp_status excerpt_add(excerpt *excerpt, int descriptor, uint64_t start_ticks, bool is_last,
                           jitlamp_error *error);

/* `goes_on` says that the host outlives the trace, so that it is no fault if a span is open. */
jitlamp_status excerpt_finish(excerpt *excerpt, bool goes_on, jitlamp_error *error);

void excerpt_release(excerpt *excerpt);

#endif
