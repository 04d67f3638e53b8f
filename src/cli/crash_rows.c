/* The lines of a backtrace, with the middle of a deep one left out. */
#include "cli/crash.h"

static size_t rows_in(const stack_frame *frame)
{
    return frame->method == UNWIND_SIGNAL ? 1 : frame->location->source_count;
}

crash_rows crash_rows_of(const crash_report *report, size_t thread)
{
    crash_rows rows = {.stack = &report->crash.stacks[thread]};
    for (size_t at = 0; at < rows.stack->frames.count; at++)
        rows.count += rows_in(&rows.stack->frames.items[at]);
    rows.most = report->most_frames ? report->most_frames : rows.count;
    return rows;
}

bool crash_rows_next(crash_rows *rows, crash_row *row)
{
    /* A handler returns to the first byte of a function, so the address before is another's. */
    static const jitlamp_source_frame signal_source;
    for (uint64_t skipped = 0; rows->number < rows->count; skipped++) {
        const stack_frame *frame = &rows->stack->frames.items[rows->frame];
        *row =
            (crash_row){rows->number++, skipped, frame,
                        frame->method == UNWIND_SIGNAL ? &signal_source
                                                       : &frame->location->sources[rows->source]};
        if (++rows->source == rows_in(frame)) {
            rows->frame++;
            rows->source = 0;
        }
        if (row->number < rows->most || rows->count - row->number <= rows->most)
            return true;
    }
    return false;
}
