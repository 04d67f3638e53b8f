/* The copies of libjitlamp that each run a tracer, since the process has no primary one (see
 * primary.h). They agree through their mailboxes to follow the environment and a command. */
#ifndef JITLAMP_RUNTIME_TRACE_COPIES_H
#define JITLAMP_RUNTIME_TRACE_COPIES_H

#include "base/internal.h"
#include "format/trace_mailbox.h"

typedef void copy_visitor(trace_mailbox *other);

/* Visits each other copy of this version that has had a site, or has been told that it may trace.
 * None can be unmapped meanwhile. */
void copies_visit(copy_visitor *visit) INTERNAL(copies_visit);

#endif
