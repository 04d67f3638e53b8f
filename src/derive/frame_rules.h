/* The frame rules that are in force at one instruction. */
#ifndef JITLAMP_DERIVE_FRAME_RULES_H
#define JITLAMP_DERIVE_FRAME_RULES_H

#include "derive/values.h"

typedef struct frame_rules {
    jitlamp_frame_rule cfa;
    jitlamp_frame_rule indirection; /* a JITLAMP_RULE_CFA_INDIRECT, or all zeros */
    jitlamp_frame_rule saved[ORIGINAL_COUNT];
} frame_rules;

static inline jitlamp_frame_rule rule_at_call(uint32_t reg)
{
    return reg == RETURN_ADDRESS ? (jitlamp_frame_rule){0, JITLAMP_RULE_SAVED, reg, -WORD}
                                 : (jitlamp_frame_rule){0, JITLAMP_RULE_RESTORED, reg, 0};
}

/* The register that a rule's slot counts from; NO_REGISTER if that is the CFA, or it has none. */
static inline unsigned rule_base_register(jitlamp_frame_rule rule)
{
    return rule.kind == JITLAMP_RULE_SAVED_AT_SP   ? RSP
           : rule.kind == JITLAMP_RULE_SAVED_AT_FP ? RBP
                                                   : NO_REGISTER;
}

/* Sets the rules that hold just after a call. */
static inline void frame_rules_reset(frame_rules *rules)
{
    rules->cfa = (jitlamp_frame_rule){0, JITLAMP_RULE_CFA, RSP, WORD};
    rules->indirection = (jitlamp_frame_rule){0};
    for (uint32_t reg = 0; reg < ORIGINAL_COUNT; reg++)
        rules->saved[reg] = rule_at_call(reg);
}

#endif
