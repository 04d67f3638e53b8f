#include "tools/stacks/evidence.h"

#include "tools/stacks/signals.h"

#include <fnmatch.h>

enum {
    DEEPEST_RAISE = 3 /* in frames from the system call */
};

const char *evidence_function(const evidence *evidence, const native_frame *frame)
{
    const code_name *name = names_find(evidence->names, native_frame_address(frame));
    const char *function = name->sources[name->source_count - 1].function;
    return function && frame->method != UNWIND_SIGNAL ? function : "";
}

bool evidence_frame_matches(const evidence *evidence, const native_frame *frame,
                            const char *const *patterns)
{
    const code_name *name = names_find(evidence->names, native_frame_address(frame));
    for (size_t at = 0; frame->method != UNWIND_SIGNAL && at < name->source_count; at++)
        for (const char *const *pattern = patterns; name->sources[at].function && *pattern;
             pattern++)
            if (!fnmatch(*pattern, name->sources[at].function, 0))
                return true;
    return false;
}

const module *evidence_module(const evidence *evidence, const native_frame *frame)
{
    return names_find(evidence->names, native_frame_address(frame))->file;
}

bool evidence_is_in_raise(const evidence *evidence, size_t first)
{
    const native_stack *stack = evidence->stacks;
    for (size_t at = first; at < stack->frames.count && at < first + DEEPEST_RAISE; at++)
        if (FRAME_MATCHES(evidence, &stack->frames.items[at], "raise", "gsignal"))
            return true;
    return false;
}

bool evidence_is_raised(const evidence *evidence)
{
    const process *process = evidence->process;
    uint32_t sender = signal_explain_last(process).sender;
    if (process->has_signal_details || !process->signal.number)
        return sender && sender == process->own_id;
    /* qemu's cores have only the signal's number. */
    return evidence_is_in_raise(evidence, 0);
}
