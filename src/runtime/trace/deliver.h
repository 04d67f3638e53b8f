/* Handing an event to its destinations, on the slow path. The caller holds the lane. */
#ifndef JITLAMP_RUNTIME_TRACE_DELIVER_H
#define JITLAMP_RUNTIME_TRACE_DELIVER_H

#include "runtime/trace/lane.h"

/* The event's words are in the lane's `record`, after a head and the ticks. Returns the
 * destinations that it reached. */
uint32_t deliver(lane *lane, const site *site, trace_event event, uint32_t destinations)
    INTERNAL(deliver);

#endif
