/* The spans that do not nest in their ring: those of coroutines, which may move between threads.
 *
 * Their nesting is judged by stack addresses, which can mislead. An exit then comes for a span that
 * seemed to have been unwound. The merge therefore rehearses, and learns from such exits first. */
#ifndef JITLAMP_TOOLS_EVENTS_COROUTINES_H
#define JITLAMP_TOOLS_EVENTS_COROUTINES_H

#include "format/trace_coroutines.h"
#include "tools/events/merged_event.h"

typedef struct nesting_rules {
    bool is_narrow;  /* the stacks lie too close together for the wide reach */
    map loose_sites; /* by index: their coroutines share a stack, so nothing nests in their spans */
} nesting_rules;

typedef struct process_coroutines {
    coroutine_set set;
    uint64_t whole_since; /* before this time, some of its records are missing */
} process_coroutines;

typedef struct coroutine_reader {
    trace_files *files;
    const merge_visitor *visitor;
    const nesting_rules *rules;
    nesting_rules *lessons; /* what a rehearsal adds to; or else NULL */
    process_coroutines *processes;
    arena arena;
} coroutine_reader;

static inline bool is_loose_site(const nesting_rules *rules, const trace_site *site)
{
    return map_get(&rules->loose_sites, site->index);
}

/* Each of these is false if memory ran out, or the visitor stopped it. */

/* Takes an event or an entry. */
bool coroutine_reader_hit(coroutine_reader *reader, merged_event *hit, uint64_t ticks,
                          stack_position position);

/* `is_late` says that the entry was on a thread's own stack. */
bool coroutine_reader_exit(coroutine_reader *reader, merged_event *exit, uint64_t stack_pointer,
                           bool is_late);

/* `now` has the time and the thread of a record with site 0, and its two words. */
bool coroutine_reader_unwind(coroutine_reader *reader, const merged_event *now);

/* Abandons the spans that are still open. */
bool coroutine_reader_finish(coroutine_reader *reader);

#endif
