/* The copies of libjitlamp in a process. A host that links it statically has one, and so may each
 * plug-in. They share no symbol, so they find each other by the notes that lead to their mailboxes.
 */
#ifndef JITLAMP_RUNTIME_TRACE_COPIES_H
#define JITLAMP_RUNTIME_TRACE_COPIES_H

#include "base/internal.h"
#include "format/trace_mailbox.h"

typedef void copy_visitor(trace_mailbox *other);

/* Visits each other copy of this version that has had a site. None can be unmapped meanwhile. */
void copies_visit(copy_visitor *visit) INTERNAL(copies_visit);

#endif
