/* Putting a request in a copy's mailbox and taking it back, with the switches to match. A site that
 * is off is never hit, and an idle host does nothing, so the command sets every switch itself. */
#ifndef JITLAMP_TOOLS_TRACER_HOST_SWITCHES_H
#define JITLAMP_TOOLS_TRACER_HOST_SWITCHES_H

#include "tools/tracer/host.h"

/* The caller sets the first two. */
typedef struct switch_job {
    uint64_t run;
    const trace_request *request;
    uint64_t selected; /* switches that the request has been found to select */
    uint64_t blocked;  /* and that a breakpoint or a probe kept off */
} switch_job;

/* It replaces any earlier request. After a failure, nothing is left switched on. */
jitlamp_status host_switch_on(host *host, host_copy *copy, switch_job *job, jitlamp_error *error);

/* Asks the copy to stop tracing at its next hit. Call host_switch_off a little later. */
void host_withdraw_request(host *host, host_copy *copy);

/* Leaves on only what the host has chosen itself. */
jitlamp_status host_switch_off(host *host, host_copy *copy, switch_job *job, jitlamp_error *error);

#endif
