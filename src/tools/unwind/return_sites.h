/* What the code at a return address says of it. */
#ifndef JITLAMP_TOOLS_UNWIND_RETURN_SITES_H
#define JITLAMP_TOOLS_UNWIND_RETURN_SITES_H

#include "tools/generated/generated.h"
#include "tools/unwind/frame_rules.h"

/* Whether it is the code that a signal handler returns to. */
bool is_signal_return(modules *modules, uint64_t pc);

/* Whether a step has led to an address that a function could return to. */
bool is_plausible(generated *generated, const frame_step *step);

#endif
