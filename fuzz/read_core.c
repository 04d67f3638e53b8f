/* A libFuzzer target: reports on its input as a core of the tests' crash_host. A core is mostly
 * zeros, so the input has only the rest: runs of a 32-bit gap, a 16-bit length, and that many
 * bytes. tests/tools/crash/seeds.py writes that form. */
#include "tools/stacks/backtrace.h"
#include "tools/stacks/signals.h"
#include "tools/tracer/history.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LARGEST_CORE = 32 << 20
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

/* Bytes that move spoil every address after them, so nearly all changes are made in place. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    enum {
        WINDOW = 16
    };
    if (size <= WINDOW || seed % 64 == 0)
        return LLVMFuzzerMutate(data, size, most);
    for (uint64_t change = 0; change <= seed % 8; change++)
        LLVMFuzzerMutate(data + hash_mix(seed, change) % (size - WINDOW), WINDOW, WINDOW);
    return size;
}

static void unpack(int file, cursor packed)
{
    for (uint64_t offset = 0; cursor_left(&packed);) {
        offset += cursor_number(&packed, 4);
        cursor run = cursor_take(&packed, cursor_number(&packed, 2));
        ssize_t size = (ssize_t)cursor_left(&run);
        if (offset > LARGEST_CORE)
            return;
        if (pwrite(file, run.at, (size_t)size, (off_t)offset) != size)
            abort();
        offset += (uint64_t)size;
    }
}

static void take_event(void *process, size_t thread, const merged_event *merged)
{
    static char text[TRACE_LINE_BYTES];
    trace_event event = merged->event;
    event.namer = NULL; /* which would open the files that the input names */
    line_event(&(trace_line){text, text + sizeof text}, &event, false);
    if (thread >= ((struct process *)process)->threads.count)
        abort();
}

static void take_span(void *process, size_t thread, size_t index, size_t count,
                      const merged_event *entry)
{
    take_event(process, thread, entry);
    if (index >= count)
        abort();
}

static void check_stack(report *report, size_t thread)
{
    static volatile size_t bytes; /* so that each string is read */
    backtrace frames = backtrace_of(report, thread, 0);
    if (!frames.count && report->process.threads.items[thread].capture == THREAD_STOPPED)
        abort();
    for (backtrace_frame frame; backtrace_next(&frames, &frame);)
        bytes += strlen(frame.source->function ? frame.source->function : "") +
                 strlen(frame.source->file ? frame.source->file : "");
    signal_explain(&report->cause.threads[thread].handled.info, true);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[64];
    int file = memfd_create("input", 0);
    if (file < 0 || access(CRASH_HOST, R_OK))
        abort();
    unpack(file, (cursor){data, data + size, NULL, false});
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    /* No path from the input leads to a file. */
    report_options options = {.core = path,
                              .program = CRASH_HOST,
                              .sysroot = "/dev/null/",
                              .files = {.size = sizeof options.files, .cache_directory = ""}};
    report report;
    if (!report_open(&report, &options, NULL)) {
        process *process = &report.process;
        signal_explain(&process->signal, process->has_signal_details);
        for (size_t at = 0; at < process->threads.count; at++)
            check_stack(&report, at);
        rings rings = {.paths = {options.sysroot, options.program, NULL}};
        rings_gather(&rings, &report.modules, NULL);
        history_visit(&rings, process, 4, &(history_visitor){take_event, take_span, process});
        rings_release(&rings);
    }
    report_close(&report);
    close(file);
    return 0;
}
