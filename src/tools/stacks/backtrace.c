#include "tools/stacks/backtrace.h"

static size_t count_sources(const native_frame *native, const code_name *name)
{
    return native->method == UNWIND_SIGNAL ? 1 : name->source_count;
}

backtrace backtrace_of(report *report, size_t thread, uint64_t most)
{
    backtrace made = {.names = &report->names, .stack = &report->stacks[thread]};
    for (size_t at = 0; at < made.stack->frames.count; at++) {
        const native_frame *native = &made.stack->frames.items[at];
        made.count += count_sources(native, names_find(made.names, native_frame_address(native)));
    }
    made.most = most ? most : made.count;
    return made;
}

bool backtrace_next(backtrace *backtrace, backtrace_frame *frame)
{
    /* A handler returns to the first byte of a function, so the address before is another's. */
    static const jitlamp_source_frame signal_source;
    for (uint64_t skipped = 0; backtrace->number < backtrace->count; skipped++) {
        const native_frame *native = &backtrace->stack->frames.items[backtrace->native];
        const code_name *name = names_find(backtrace->names, native_frame_address(native));
        *frame = (backtrace_frame){
            backtrace->number++, skipped, native, name,
            native->method == UNWIND_SIGNAL ? &signal_source : &name->sources[backtrace->source]};
        if (++backtrace->source == count_sources(native, name)) {
            backtrace->native++;
            backtrace->source = 0;
        }
        if (frame->number < backtrace->most || backtrace->count - frame->number <= backtrace->most)
            return true;
    }
    return false;
}
