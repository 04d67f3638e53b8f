/* One tracer for a process that has several copies of libjitlamp.
 *
 * A host that links the library statically has a copy, and so may each plug-in. They share no
 * symbol, so the host's selections would miss the plug-ins' sites. The first copy that can never be
 * unloaded is therefore the primary one, and every other copy passes all its sites and calls to
 * it. If there is none, each copy traces by itself, as copies.h describes. */
#ifndef JITLAMP_RUNTIME_TRACE_PRIMARY_H
#define JITLAMP_RUNTIME_TRACE_PRIMARY_H

#include "base/internal.h"

#include <jitlamp/trace.h>

struct code_lookups;

#define TRACER_CALLS_NOTE_NAME "jitlamp-calls"
/* It must change with anything in tracer_calls, or with code_lookups. */
#define TRACER_CALLS_VERSION 1

/* clang-format off */
#define FORWARDED_CALLS(m)                                                                         \
    m(jitlamp__site_load_module) m(jitlamp__site_unload_module) m(jitlamp__site_enter)             \
    m(jitlamp__site_leave) m(jitlamp_trace_start) m(jitlamp_trace_start_from_env)                  \
    m(jitlamp_trace_stop) m(jitlamp_trace_select) m(jitlamp_trace_set_triggers)                    \
    m(jitlamp_trace_set_stack_callback) m(jitlamp_trace_suspend) m(jitlamp_trace_snap)             \
    m(jitlamp_trace_counts) m(jitlamp_trace_lost) m(jitlamp_trace_mark) m(jitlamp_trace_unwind)    \
    m(jitlamp_trace_add_site) m(jitlamp_trace_remove_site) m(jitlamp_trace_emit)                   \
    m(jitlamp_trace_exit) m(jitlamp_trace_enter) m(jitlamp_trace_leave)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a name */
#define MEMBER_FOR_CALL(function) __typeof__(function) *function;

typedef struct tracer_calls {
    void (*trampoline)(void); /* first, for the trampoline's own test */
    FORWARDED_CALLS(MEMBER_FOR_CALL)
    void (*addresses_connect)(const struct code_lookups *, jitlamp_stack_callback *);
    void (*lifetime_forget_module)(const void *);
} tracer_calls;
/* clang-format on */

/* This copy's, from calls.c. */
extern const tracer_calls own_calls INTERNAL(own_calls) __attribute__((visibility("hidden")));

/* The primary copy's calls; or all zeros, if this copy traces for itself. */
extern tracer_calls primary INTERNAL(primary) __attribute__((visibility("hidden")));
extern bool primary_was_sought INTERNAL(primary_was_sought) __attribute__((visibility("hidden")));

void primary_seek(void) INTERNAL(primary_seek);

/* Whether this copy stays loaded until the process ends. */
bool primary_copy_is_permanent(void) INTERNAL(primary_copy_is_permanent);

/* The first statement of each function in tracer_calls. */
#define FORWARD_TO_PRIMARY(function, ...)                                                          \
    do {                                                                                           \
        if (!primary_was_sought)                                                                   \
            primary_seek();                                                                        \
        if (primary.function)                                                                      \
            return primary.function(__VA_ARGS__);                                                  \
    } while (0)

#endif
