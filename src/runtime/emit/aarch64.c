#include "runtime/emit/cpu.h"

#include <elf.h>

enum {
    FP = JITLAMP_AARCH64_FP,
    LR = JITLAMP_AARCH64_RETURN_ADDRESS,
    SP = JITLAMP_AARCH64_SP
};

static const jitlamp_frame_rule aarch64_at_call[] = {
    {0, JITLAMP_RULE_CFA, SP, 0},
    {0},
};

static const jitlamp_frame_rule aarch64_prologue[] = {
    {4, JITLAMP_RULE_CFA, SP, 16}, /* after stp x29, x30, [sp, #-16]! */
    {4, JITLAMP_RULE_SAVED, FP, -16},
    {4, JITLAMP_RULE_SAVED, LR, -8},
    {8, JITLAMP_RULE_CFA, FP, 16}, /* after mov x29, sp */
    {0},
};

static const jitlamp_frame_rule aarch64_epilogue[] = {
    {0, JITLAMP_RULE_CFA, SP, 0},
    {0, JITLAMP_RULE_RESTORED, FP, 0},
    {0, JITLAMP_RULE_RESTORED, LR, 0},
    {4, JITLAMP_RULE_CFA, FP, 16},
    {4, JITLAMP_RULE_SAVED, FP, -16},
    {4, JITLAMP_RULE_SAVED, LR, -8},
    {0},
};

const target_cpu cpu_aarch64 = {
    EM_AARCH64,
    LR,
    aarch64_at_call,
    aarch64_prologue,
    aarch64_epilogue,
    0,
    R_AARCH64_ABS64,
    R_AARCH64_ABS32,
    R_AARCH64_PREL32,
    .frame_pointer = FP,
    .preserved = {0xfff << 19, 0xff << 8}, /* x19 to x30, and v8 to v15 */
};
