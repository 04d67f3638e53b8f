/* The state at the start of each block, found by running blocks until nothing changes. */
#ifndef JITLAMP_DERIVE_FLOW_H
#define JITLAMP_DERIVE_FLOW_H

#include "derive/trust.h"

typedef struct flow {
    graph *graph;
    machine machine;
    kept_state *states; /* for each block */
    trust trust;
    bool is_over_budget;
    bool doubts_entry;            /* so nothing is known */
    const char *why_no_variables; /* or NULL */
} flow;

/* `flow` is all zeros. False when memory has run out. Release it whatever the result. */
bool flow_solve(flow *flow, graph *graph, const jitlamp_machine_code *code);
void flow_release(flow *flow);

/* Puts the machine in the state at the start of a block that is reached. */
void flow_begin_block(flow *flow, uint32_t block);

#endif
