/* Finding the caller of a frame that no file or JIT object has a table for. There are several ways,
 * and each rests on something that may be false, so they are tried in the order of their
 * reliability, and the first that leads to a plausible return address is taken. */
#ifndef JITLAMP_TOOLS_UNWIND_INFERENCE_H
#define JITLAMP_TOOLS_UNWIND_INFERENCE_H

#include "tools/unwind/unwinder.h"

typedef struct unwinding_frame {
    const thread *thread;
    const registers *registers;
    bool is_interrupted; /* so its pc is no return address */
    const code_rules *code;
} unwinding_frame;

/* UNWIND_NONE if no way leads to a caller. The step's result is then STEP_OUTERMOST if the code
 * shows that it has none. */
unwind_method infer_caller(unwinder *unwinder, const unwinding_frame *frame, frame_step *step);

/* Whether the code runs on a stack in its runtime's heap, whose first frame pointer is 0. */
bool code_switches_stacks(unwinder *unwinder, const code_rules *code);

#endif
