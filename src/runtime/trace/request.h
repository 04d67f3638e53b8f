/* Carrying out a command's request, on whichever thread next hits a site. */
#ifndef JITLAMP_RUNTIME_TRACE_REQUEST_H
#define JITLAMP_RUNTIME_TRACE_REQUEST_H

#include "runtime/trace/deadline.h"
#include "runtime/trace/sites.h"
#include "runtime/trace/tracer.h"

/* Fills in the mailbox, so that a command can find the sites. Once, with no lock held. */
void request_prepare(void) INTERNAL(request_prepare);

/* False if the hit must be dropped. Signal-safe, and it leaves errno alone. */
bool request_attend(const jitlamp_site *copy) INTERNAL(request_attend);

/* For every hit on the slow path, before it reads its site. */
static inline bool request_sees_hit(const jitlamp_site *copy)
{
    deadline_watch();
    return !(tracer.obstacles & OBSTACLE_REQUEST || copy->site->actions & ACTIONS_FOR_COMMAND) ||
           request_attend(copy);
}

#endif
