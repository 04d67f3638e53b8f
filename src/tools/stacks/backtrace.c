#include "tools/stacks/backtrace.h"

static backtrace_frame frame_at(const native_frame *native, const code_name *name)
{
    return (backtrace_frame){.file = name->file,
                             .address = native->pc,
                             .stack_pointer = native->stack_pointer,
                             .method = native->method,
                             .is_code = name->is_code,
                             .is_generated = name->is_generated};
}

static backtrace_frame take_language_frame(backtrace *backtrace, const native_frame *native)
{
    const language_frame *own = &backtrace->language->frames.items[backtrace->next_language++];
    backtrace_frame frame = {.is_code = true};
    if (native && own->flags & LANGUAGE_FRAME_IS_NATIVE) {
        frame = frame_at(native, names_find(backtrace->names, native_frame_address(native)));
        frame.is_generated =
            (frame.is_generated || !frame.file) && !(own->flags & LANGUAGE_FRAME_IS_INTERPRETED);
    }
    frame.source = &own->source;
    frame.start = own->start;
    frame.language = own->language;
    frame.is_approximate = own->flags & LANGUAGE_FRAME_IS_APPROXIMATE;
    return frame;
}

static backtrace_frame take_native_frame(backtrace *backtrace, const native_frame *native)
{
    /* A handler returns to the first byte of a function, so the address before is another's. */
    static const jitlamp_source_frame signal_source;
    const code_name *name = names_find(backtrace->names, native_frame_address(native));
    bool is_signal = native->method == UNWIND_SIGNAL;
    backtrace_frame frame = frame_at(native, name);
    frame.source = is_signal ? &signal_source : &name->sources[backtrace->source];
    if (!is_signal && name->start_lines)
        frame.start.line = name->start_lines[backtrace->source];
    if (is_signal || ++backtrace->source == name->source_count) {
        backtrace->native++;
        backtrace->source = 0;
    }
    return frame;
}

static bool take_frame(backtrace *backtrace, backtrace_frame *frame)
{
    const language_stack *language = backtrace->language;
    for (;; backtrace->native++) {
        const native_frame *native = backtrace->native < backtrace->stack->frames.count
                                         ? &backtrace->stack->frames.items[backtrace->native]
                                         : NULL;
        if (backtrace->next_language < language->frames.count &&
            (!native ||
             language->frames.items[backtrace->next_language].native == backtrace->native))
            *frame = take_language_frame(backtrace, native);
        else if (!native)
            return false;
        else if (native->is_folded || native->is_replaced)
            continue;
        else
            *frame = take_native_frame(backtrace, native);
        return true;
    }
}

backtrace backtrace_of(report *report, size_t thread, uint64_t most)
{
    backtrace made = backtrace_of_stack(&report->names, &report->stacks[thread],
                                        &report->language_stacks[thread]);
    backtrace_frame frame;
    for (backtrace ahead = made; take_frame(&ahead, &frame);)
        made.count++;
    made.most = most ? most : made.count;
    return made;
}

bool backtrace_next(backtrace *backtrace, backtrace_frame *frame)
{
    for (uint64_t skipped = 0; take_frame(backtrace, frame); skipped++) {
        frame->number = backtrace->number++;
        frame->skipped = skipped;
        if (frame->number < backtrace->most || backtrace->count - frame->number <= backtrace->most)
            return true;
    }
    return false;
}
