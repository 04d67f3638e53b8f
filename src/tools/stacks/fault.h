/* A signal that an instruction caused or, as the first signal of a crash, one that was sent. */
#ifndef JITLAMP_TOOLS_STACKS_FAULT_H
#define JITLAMP_TOOLS_STACKS_FAULT_H

#include "tools/process/cpu.h"

typedef struct fault {
    signal_info info;      /* its number is 0 if there is no fault */
    bool is_code_inferred; /* from the trap and the mappings, since the kernel's is not there */
    size_t frame;          /* the index of the native frame that faulted */
} fault;

#endif
