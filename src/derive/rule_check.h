/* Checks the frame rules that a host states, in jitlamp_machine_code's `claims`, against the code.
 * A stated rule is true if the value is where it says, even if deriving would name another copy. */
#ifndef JITLAMP_DERIVE_RULE_CHECK_H
#define JITLAMP_DERIVE_RULE_CHECK_H

#include "derive/frame_rules.h"
#include "derive/trust.h"

typedef struct rule_check {
    VECTOR(jitlamp_dispute) disputes;
    size_t instruction_count;
    size_t agreed_count;
    size_t disputed_count;
    frame_rules stated;
    frame_rules remembered;
    size_t next_rule;
} rule_check;

void rule_check_begin(rule_check *check);

/* Takes instructions in address order, with the machine as it is before each. False when memory has
 * run out. */
bool rule_check_op(rule_check *check, machine *machine, const trust *trust,
                   const frame_rules *derived, const op *op, uint32_t previous_call);

#endif
