/* Telling a stack overflow from any other fault. */
#ifndef JITLAMP_TOOLS_STACKS_OVERFLOW_H
#define JITLAMP_TOOLS_STACKS_OVERFLOW_H

#include "tools/stacks/faults.h"

/* For a fault of the thread that got the signal. If it is true, `used` is the size of all the
 * frames, or stays as it is if the stack stops early. */
bool overflow_explains(const evidence *evidence, const fault *fault, uint64_t *used);

#endif
