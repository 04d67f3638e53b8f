/* Walking one thread's stack. A frame is given only if a rule, and not a search of the stack, leads
 * to it; otherwise the walk stops, and says why. */
#ifndef JITLAMP_TOOLS_UNWIND_WALK_H
#define JITLAMP_TOOLS_UNWIND_WALK_H

#include "tools/unwind/unwinder.h"

typedef struct native_frame {
    uint64_t pc;
    uint64_t stack_pointer; /* 0 if it is unknown */
    unwind_method method;
    bool is_return_address; /* so the frame's instruction is the call before `pc` */
    /* A merged stack leaves these out. */
    bool is_replaced; /* by language frames */
    bool is_folded;
} native_frame;

/* An address within the instruction that the frame is running. */
static inline uint64_t native_frame_address(const native_frame *frame)
{
    return frame->pc - frame->is_return_address;
}

/* All zeros to begin, and free(frames.items) releases it. */
typedef struct native_stack {
    VECTOR(native_frame) frames; /* innermost first */
    const char *stop;            /* why it ends early, or NULL */
} native_stack;

/* A frame that is about to be unwound. */
typedef struct guided_frame {
    const native_frame *frame; /* with no method yet */
    registers *registers;      /* a guide may add those that it knows from elsewhere */
    bool is_interrupted;       /* so its pc is no return address */
    const code_rules *code;
} guided_frame;

typedef enum guide_verdict {
    GUIDE_PASSES, /* the frame is unwound as usual */
    GUIDE_STEPS,  /* it has filled in the step */
    GUIDE_IS_LOST /* the frame is its runtime's, and has no caller that can be believed */
} guide_verdict;

/* A language runtime knows its own frames better than any table or guess does. */
typedef struct frame_guide {
    guide_verdict (*visit)(void *context, const guided_frame *frame, frame_step *step);
    /* Whether a frame is a runtime's, though its return address is not in known code. */
    bool (*recognises_caller)(void *context, const registers *frame);
    void *context;
} frame_guide;

/* A kernel worker has no frames, and its stack is whole all the same. In a live process, Go's
 * switches of stack are followed only with a `system_g`, from live_system_g. */
void unwind_thread(unwinder *unwinder, const thread *thread, uint64_t system_g,
                   const frame_guide *guide, native_stack *stack);

#endif
