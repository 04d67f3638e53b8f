#include "tools/stacks/report.h"

#include "base/status.h"
#include "tools/process/core/core.h"
#include "tools/process/live/live.h"

#include <signal.h>

/* A running thread changes its stack, so a frame is kept only if its return address was copied
 * while the thread held still. */
static void keep_copied_frames(const thread *thread, native_stack *stack)
{
    for (size_t at = 1; at < stack->frames.count; at++) {
        const native_frame *callee = &stack->frames.items[at - 1];
        uint64_t top = stack->frames.items[at].stack_pointer;
        if (top && top != callee->stack_pointer &&
            !thread_has_copy_of(thread, callee->method == UNWIND_SIGNAL ? callee->stack_pointer
                                                                        : top - sizeof top)) {
            stack->frames.count = at;
            stack->stop =
                "the rest was not copied while the thread held still, and may have changed; "
                "`gcore` and then `jitlamp crash` give it";
        }
    }
}

/* Naming a frame can raise a warning, so all are named before the report is read. */
static void walk_stacks(report *report)
{
    process *process = &report->process;
    report->stacks = calloc(process->threads.count + 1, sizeof *report->stacks);
    if (!process_allocated(process, report->stacks))
        return;
    for (size_t at = 0; at < process->threads.count; at++) {
        native_stack *stack = &report->stacks[at];
        const thread *thread = &process->threads.items[at];
        process->point_of_view = thread;
        unwind_thread(&report->unwinder, thread,
                      process->is_live ? live_system_g(process, thread) : 0, stack);
        process->point_of_view = NULL;
        if (process->is_live)
            keep_copied_frames(thread, stack);
        for (size_t frame = 0; frame < stack->frames.count; frame++)
            names_find(&report->names, native_frame_address(&stack->frames.items[frame]));
    }
}

/* A failure here is met again by the look itself, which reports it. */
static void take_baseline(baseline *baseline, const report_options *options)
{
    process process;
    modules modules = {0};
    jitlamp_program_options files = options->files;
    jitlamp_error error;
    files.warn = NULL;
    if (!live_open_memory(&process, options->process_id, options->sysroot, &error) &&
        !modules_open(&modules, &process, options->program, &files, &error))
        generated_take_baseline(baseline, &modules);
    modules_close(&modules);
    process_close(&process);
}

static jitlamp_status look(report *report, const report_options *options, bool is_again,
                           jitlamp_error *error)
{
    *report = (struct report){.names.generated = &report->generated};
    process *process = &report->process;
    report->baseline.wants_symbols = is_again;
    if (!options->core)
        take_baseline(&report->baseline, options);
    jitlamp_status status = options->core
                                ? core_open(process, options->core, options->sysroot, error)
                                : live_open(process, options->process_id, options->sysroot, error);
    if (!status)
        status = modules_open(&report->modules, process, options->program, &options->files, error);
    if (status)
        return status;
    generated_open(&report->generated, &report->modules, options->core ? NULL : &report->baseline);
    unwinder_open(&report->unwinder, &report->generated);
    walk_stacks(report);
    if (!process->is_out_of_memory)
        cause_find(&report->cause,
                   &(evidence){process, &report->modules, &report->names, report->stacks},
                   report_has_signal(report));
    return process->is_out_of_memory ? FAIL_NO_MEMORY(error) : JITLAMP_OK;
}

/* A JIT that changed its list during one look may leave it alone during the next. */
jitlamp_status report_open(report *report, const report_options *options, jitlamp_error *error)
{
    enum {
        MOST_LOOKS = 5
    };
    for (unsigned looks = 1;; looks++) {
        jitlamp_status status = look(report, options, looks > 1, error);
        if (status || looks == MOST_LOOKS || !generated_was_changing(&report->generated))
            return status;
        report_close(report);
    }
}

void report_close(report *report)
{
    for (size_t at = 0; report->stacks && at < report->process.threads.count; at++)
        free(report->stacks[at].frames.items);
    free(report->stacks);
    names_release(&report->names);
    unwinder_close(&report->unwinder);
    generated_close(&report->generated);
    baseline_release(&report->baseline);
    modules_close(&report->modules);
    process_close(&report->process);
}

bool report_has_signal(const report *report)
{
    return report->process.signal.number && report->process.signal.number != SIGSTOP;
}

bool report_is_whole(const report *report)
{
    bool is_whole = !report->process.warnings.count;
    for (size_t at = 0; at < report->process.threads.count; at++)
        is_whole &= !report->stacks[at].stop;
    return is_whole;
}
