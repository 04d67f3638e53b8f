#include "runtime/emit/cpu.h"

#include <elf.h>

enum {
    RBP = JITLAMP_X86_64_RBP,
    RSP = JITLAMP_X86_64_RSP,
    RIP = JITLAMP_X86_64_RETURN_ADDRESS
};

static const jitlamp_frame_rule x86_64_at_call[] = {
    {0, JITLAMP_RULE_CFA, RSP, 8},
    {0, JITLAMP_RULE_SAVED, RIP, -8},
    {0},
};

static const jitlamp_frame_rule x86_64_prologue[] = {
    {1, JITLAMP_RULE_CFA, RSP, 16}, /* after push rbp */
    {1, JITLAMP_RULE_SAVED, RBP, -16},
    {4, JITLAMP_RULE_CFA, RBP, 16}, /* after mov rbp, rsp */
    {0},
};

/* The popped rbp is still in its slot, which the red zone protects. A jump is longer than one
 * byte, but nothing stops inside it. */
static const jitlamp_frame_rule x86_64_epilogue[] = {
    {0, JITLAMP_RULE_CFA, RSP, 8},
    {1, JITLAMP_RULE_CFA, RBP, 16},
    {0},
};

const target_cpu cpu_x86_64 = {
    EM_X86_64,
    RIP,
    x86_64_at_call,
    x86_64_prologue,
    x86_64_epilogue,
    0xcc,
    R_X86_64_64,
    R_X86_64_32,
    R_X86_64_PC32,
    .frame_pointer = RBP,
    .preserved = {1 << JITLAMP_X86_64_RBX | 1 << RBP | 0xf << 12 | 1 << RIP}, /* with r12 to r15 */
};
