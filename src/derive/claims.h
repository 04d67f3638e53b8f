/* Judging someone else's frame rules. A claim is true if the value is where it says, whether or not
 * that is the place that would have been chosen here. */
#ifndef JITLAMP_DERIVE_CLAIMS_H
#define JITLAMP_DERIVE_CLAIMS_H

#include "derive/trust.h"

/* The rules in force. */
typedef struct frame {
    jitlamp_frame_rule cfa;
    jitlamp_frame_rule saved[ORIGINAL_COUNT];
} frame;

/* As at a call. */
void frame_reset(frame *frame);

typedef struct verdicts {
    VECTOR(jitlamp_dispute) disputes;
    size_t instruction_count;
    size_t agreed_count;
    size_t disputed_count;
    frame claimed;
    frame remembered;
    size_t next_claim;
} verdicts;

void claims_begin(verdicts *verdicts);

/* Takes instructions in address order, with the machine as it is before each. False when memory has
 * run out. */
bool claims_judge(verdicts *verdicts, machine *machine, const trust *trust, const frame *derived,
                  const op *op, uint32_t previous_call);

#endif
