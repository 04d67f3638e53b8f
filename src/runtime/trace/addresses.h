/* Adds to an event what its code addresses are, and its stack. Signal-safe, if the host's
 * callback is. */
#ifndef JITLAMP_RUNTIME_TRACE_ADDRESSES_H
#define JITLAMP_RUNTIME_TRACE_ADDRESSES_H

#include "runtime/trace/lane.h"

#include <jitlamp/code.h>

/* The two lookups of <jitlamp/jit.h>, which this part does not link. */
typedef struct code_lookups {
    bool (*lookup)(uintptr_t address, jitlamp_place_visitor *visit, void *context);
    bool (*inlined_call)(const jitlamp_place *place, size_t index, jitlamp_inlined_call *call);
} code_lookups;

/* What `take_stack` returns for a stack that it could take at another moment. */
#define STACK_NOT_NOW SIZE_MAX

/* `take_stack` serves unless the host has set one. */
void addresses_connect(const code_lookups *lookups, jitlamp_stack_callback *take_stack)
    INTERNAL(addresses_connect);

/* Drops the lookups and the way to take stacks, if they lie in the module that has this address. A
 * lane that `is_in_lookup` may still be using them. */
void addresses_forget_module(const void *module) INTERNAL(addresses_forget_module);

/* Appends to the event's words, which are in the lane's record. `caller` is the return address
 * in the site's function, or 0 if no stack is wanted. */
void addresses_append(lane *lane, const site *site, trace_event *event, uintptr_t caller)
    INTERNAL(addresses_append);

#endif
