/* V8 prints its reason and keeps no copy. But the functions that it aborts through never return, so
 * their frames prove the cause. */
#include "tools/stacks/v8_abort.h"

/* The same function reports a failure of `malloc` or `mmap`, so only its caller can tell that it
 * was the heap. */
static last_message out_of_memory(const evidence *evidence, const native_frame *caller)
{
    bool is_heap = FRAME_MATCHES(evidence, caller, "v8::internal::Heap::FatalProcessOutOfMemory*",
                                 "v8::internal::Heap*::AllocateRawWithRetryOrFail*");
    return (last_message){.kind = MESSAGE_OUT_OF_MEMORY,
                          .text = is_heap ? "the JavaScript heap ran out"
                                          : "an allocation in V8 failed"};
}

last_message v8_abort_find(const evidence *evidence, size_t thread)
{
    const native_stack *stack = &evidence->stacks[thread];
    for (size_t at = 0; at + 1 < last_message_depth(stack); at++) {
        const native_frame *frame = &stack->frames.items[at], *caller = frame + 1;
        if (FRAME_MATCHES(evidence, frame, "v8::internal::V8::FatalProcessOutOfMemory*") &&
            !FRAME_MATCHES(evidence, caller, "v8::internal::V8::FatalProcessOutOfMemory*"))
            return out_of_memory(evidence, caller);
        if (FRAME_MATCHES(evidence, frame, "v8::base::OS::Abort*") &&
            FRAME_MATCHES(evidence, caller, "v8::internal::Isolate::CreateMessageOrAbort*"))
            return (last_message){.kind = MESSAGE_JAVASCRIPT_EXCEPTION};
    }
    return (last_message){0};
}
