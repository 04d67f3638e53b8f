/* A frame rule that the library takes from its own adapters, and does not publish. */
#ifndef JITLAMP_FORMAT_FRAME_RULES_H
#define JITLAMP_FORMAT_FRAME_RULES_H

enum {
    /* As the register of a JITLAMP_RULE_CFA: the pointer that is in memory at the CFA so far, with
     * its two low bits cleared, since they may be flags. Such rules come last, in a function with
     * one range. */
    REGISTER_POINTER_AT_CFA = 1 << 20,
    MOST_POINTERS_TO_CFA = 2
};

#endif
