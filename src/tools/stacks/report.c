#include "tools/stacks/report.h"

#include "base/status.h"
#include "tools/process/core/core.h"
#include "tools/process/live/live.h"
#include "tools/stacks/folding.h"
#include "tools/stacks/thread_stack.h"

#include <signal.h>
#include <xxhash.h>

/* Naming a frame can raise a warning, so all are named before the report is read. */
static void name_frames(report *report, const native_stack *stack)
{
    for (size_t at = 0; at < stack->frames.count; at++) {
        const native_frame *frame = &stack->frames.items[at];
        uint64_t address = native_frame_address(frame);
        if (names_find(&report->names, address)->is_unnamed && !frame->is_replaced &&
            !frame->is_folded)
            thread_stack_warn_unnamed(&report->generated, stack, at);
    }
}

static void walk_stacks(report *report, const report_options *options)
{
    process *process = &report->process;
    report->stacks = calloc(process->threads.count + 1, sizeof *report->stacks);
    report->language_stacks = calloc(process->threads.count + 1, sizeof(language_stack));
    if (!process_allocated(process, report->stacks && report->language_stacks))
        return;
    for (size_t at = 0; at < process->threads.count; at++) {
        native_stack *stack = &report->stacks[at];
        language_stack *language = &report->language_stacks[at];
        thread *thread = &process->threads.items[at];
        thread_stack_walk(&report->languages, &report->unwinder, thread, stack, language);
        thread->runtime_name = language->thread_name;
        fold_stack(&report->languages, &report->names, stack, language,
                   options->has_runtime_frames ? FOLD_NOTHING : FOLD_FOR_STACK);
        name_frames(report, stack);
    }
}

static jitlamp_status open_modules(report *report, const report_options *options,
                                   jitlamp_error *error)
{
    jitlamp_status status =
        modules_open(&report->modules, &report->process, options->program, &options->files, error);
    if (!status)
        languages_open(&report->languages, &report->modules);
    return status;
}

static uint64_t hash_mappings(const process *process)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < process->mappings.count; at++) {
        const mapping *mapping = &process->mappings.items[at];
        hash = hash_mix(hash, mapping->start) + XXH3_64bits(mapping->path, strlen(mapping->path));
    }
    return hash;
}

/* The modules are needed before the capture, to know what it must copy. They are listed again only
 * if the process has mapped other files meanwhile. */
static jitlamp_status capture(report *report, const report_options *options, const map *incomplete,
                              jitlamp_error *error)
{
    process *process = &report->process;
    uint64_t mappings = hash_mappings(process);
    generated_take_baseline(&report->baseline, &report->modules);
    thread_reader reader = languages_thread_reader(&report->languages);
    jitlamp_status status = live_capture(process, &reader, incomplete, error);
    if (status || hash_mappings(process) == mappings)
        return status;
    languages_close(&report->languages);
    modules_close(&report->modules);
    process->warnings.count = 0;
    return open_modules(report, options, error);
}

static jitlamp_status look(report *report, const report_options *options, bool is_again,
                           const map *incomplete, jitlamp_error *error)
{
    *report = (struct report){.names.generated = &report->generated};
    process *process = &report->process;
    report->baseline.wants_symbols = is_again;
    jitlamp_status status = options->core
                                ? core_open(process, options->core, options->sysroot, error)
                                : live_open(process, options->process_id, options->sysroot, error);
    status = status ? status : open_modules(report, options, error);
    if (!status && !options->core)
        status = capture(report, options, incomplete, error);
    if (status)
        return status;
    generated_open(&report->generated, &report->modules, options->core ? NULL : &report->baseline);
    unwinder_open(&report->unwinder, &report->generated);
    walk_stacks(report, options);
    if (!process->is_out_of_memory)
        cause_find(&report->cause,
                   &(evidence){process, &report->modules, &report->names, report->stacks},
                   report_has_signal(report));
    return process->is_out_of_memory ? FAIL_NO_MEMORY(error) : JITLAMP_OK;
}

/* Adds the threads for which a stop may give more than this look did. Returns whether there is a
 * new one. */
static bool find_incomplete(const report *report, map *incomplete)
{
    size_t before = incomplete->count;
    for (size_t at = 0; at < report->process.threads.count; at++) {
        const thread *thread = &report->process.threads.items[at];
        if (live_was_left_in_queue(thread) &&
            (report->stacks[at].stop || report->language_stacks[at].stop ||
             report->cause.threads[at].wait.needs_registers))
            map_put(incomplete, thread->id, 1);
    }
    return incomplete->count > before;
}

/* A JIT that changed its list during one look may leave it alone during the next. And the next look
 * stops the waiting threads whose stacks need all their registers. */
jitlamp_status report_open(report *report, const report_options *options, jitlamp_error *error)
{
    enum {
        MOST_LOOKS = 5
    };
    map incomplete = {0};
    jitlamp_status status = look(report, options, false, &incomplete, error);
    bool has_changed = false;
    for (unsigned looks = 1; !status && looks < MOST_LOOKS; looks++) {
        bool was_changing = generated_was_changing(&report->generated);
        if (!find_incomplete(report, &incomplete) && !was_changing)
            break;
        has_changed |= was_changing;
        report_close(report);
        status = look(report, options, has_changed, &incomplete, error);
    }
    map_release(&incomplete);
    return status;
}

void report_close(report *report)
{
    for (size_t at = 0; report->stacks && at < report->process.threads.count; at++)
        free(report->stacks[at].frames.items);
    for (size_t at = 0; report->language_stacks && at < report->process.threads.count; at++)
        language_stack_release(&report->language_stacks[at]);
    free(report->stacks);
    free(report->language_stacks);
    languages_close(&report->languages);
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
        is_whole &= !report->stacks[at].stop && !report->language_stacks[at].stop;
    return is_whole;
}
