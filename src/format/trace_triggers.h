/* The language of triggers.
 *
 *     triggers = [trigger {";" trigger}]
 *     trigger  = action {"," ("delay" | "count") "=" number} "@" selection */
#ifndef JITLAMP_FORMAT_TRACE_TRIGGERS_H
#define JITLAMP_FORMAT_TRACE_TRIGGERS_H

#include "format/trace_selection.h"

typedef enum trigger_action {
    TRIGGER_SNAP,
    TRIGGER_SUSPEND,
    TRIGGER_RESUME,
    TRIGGER_ABORT
} trigger_action;

enum {
    TRIGGER_MOST = 16
};

typedef struct trigger {
    trigger_action action;
    uint64_t delay; /* hits that pass first */
    uint64_t count; /* hits that then fire it */
    selection sites;
} trigger;

typedef struct trigger_list {
    size_t count;
    trigger items[TRIGGER_MOST];
} trigger_list;

/* The list points into the text. */
jitlamp_status triggers_read(const char *text, trigger_list *list, jitlamp_error *error)
    INTERNAL(triggers_read);

#endif
