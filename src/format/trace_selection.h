/* The language that selects sites. It is read afresh each time, so it needs no memory, and
 * matching is signal-safe.
 *
 *     selection = [term {"," term}]
 *     term      = ["!"] [glob [(":" | ".") glob]] ["{" filter {"," filter} "}"]
 *     filter    = "level" ["=" | "<=" | ">="] digit | "group=" glob | "kind=" kind
 *
 * The last term that matches a site decides. One that begins with "!" starts from every site. */
#ifndef JITLAMP_FORMAT_TRACE_SELECTION_H
#define JITLAMP_FORMAT_TRACE_SELECTION_H

#include "base/internal.h"

#include <jitlamp/trace.h>

#include <string.h>

typedef struct selection {
    const char *origin; /* the string that it is part of, for positions in messages */
    const char *at;
    const char *end;
} selection;

static inline selection selection_of(const char *text)
{
    return (selection){text, text, text + strlen(text)};
}

/* For the languages that are built on this one. Each steps over blanks first. */
bool selection_is_done(selection *text) INTERNAL(selection_is_done);
bool selection_accept(selection *text, const char *word) INTERNAL(selection_accept);
bool selection_number(selection *text, uint64_t *number) INTERNAL(selection_number);

/* Describes a slip at `text->at`. */
jitlamp_status selection_refuse(const selection *text, const char *expected, jitlamp_error *error)
    INTERNAL(selection_refuse);

jitlamp_status selection_check(selection text, jitlamp_error *error) INTERNAL(selection_check);

/* The rest are for a selection that has passed the check. */
bool selection_matches(selection text, const jitlamp_site_info *site) INTERNAL(selection_matches);

/* JITLAMP_ERROR_NOT_FOUND, with near names, if a term matches none of the sites. */
jitlamp_status selection_require_matches(selection text, const jitlamp_site_info *const *sites,
                                         size_t count, jitlamp_error *error)
    INTERNAL(selection_require_matches);

#endif
