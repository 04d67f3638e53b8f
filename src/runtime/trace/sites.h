/* The sites that the process has had. Copies of one site, as inlining makes, share one `site`,
 * which is never freed: a thread may be inside it, or have it open. Under the control lock. */
#ifndef JITLAMP_RUNTIME_TRACE_SITES_H
#define JITLAMP_RUNTIME_TRACE_SITES_H

#include "format/trace_mailbox.h"
#include "format/trace_text.h"

#include <stdatomic.h>

enum {
    DESTINATION_COUNT = 4,
    DESTINATIONS = (1 << DESTINATION_COUNT) - 1,
    SELECTION_COUNT = DESTINATION_COUNT + 1, /* and JITLAMP_TRACE_STACKS */
    SELECTIONS = (1 << SELECTION_COUNT) - 1,
    ACTION_ADDRESSES = 1 << SELECTION_COUNT, /* it has a stack or a code address to look up */
    ACTION_COUNT_FOR_COMMAND = ACTION_ADDRESSES << 1,
    ACTION_PLACEHOLDER = ACTION_ADDRESSES << 2, /* it is the mailbox's, and no real site */
    ACTIONS_FOR_COMMAND = ACTION_COUNT_FOR_COMMAND | ACTION_PLACEHOLDER,
    TRIGGER_SHIFT = 16
};

typedef struct site {
    _Atomic uint32_t actions; /* the destinations, and a bit for each trigger */
    uint32_t plain_actions;   /* with these, it takes the shortest path */
    uint32_t id;
    uint64_t head; /* of its records, but for their size */
    trace_signature signature;
    jitlamp_site_info info;
    _Atomic uint64_t count;
    site_status status;
    struct site *next_in_bucket;
    uint64_t hash;
    size_t text_size;
    bool is_in_catalog;
    bool has_blocked_exit; /* in the module that is being switched */
    /* One of its spans has outlived its frame, as when coroutines share a stack. */
    _Atomic bool is_loose;
    struct site *next_of_line; /* see spans_by_line */
    char text[];
} site;

/* Finds or makes the site. Its strings are `text`, as site_read_text takes them. */
jitlamp_status sites_intern(const jitlamp_site_info *info, const char *text, size_t text_size,
                            site **found, jitlamp_error *error) INTERNAL(sites_intern);

enum {
    SPAN_LINE_BUCKETS = 512
};

/* A compiled exit knows its site only by line and text. These lists of spans' sites only grow, each
 * by one store, so an exit reads them with no lock. */
extern site *_Atomic spans_by_line[SPAN_LINE_BUCKETS] INTERNAL(spans_by_line)
    __attribute__((visibility("hidden")));

/* In the order of their ids, which start at 1. */
const jitlamp_site_info *const *sites_all(size_t *count) INTERNAL(sites_all);

static inline site *site_of(const jitlamp_site_info *info)
{
    return (site *)((const char *)info - offsetof(site, info));
}

#endif
