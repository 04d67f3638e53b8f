#include "tools/dwarf/progress.h"

#include "tools/dwarf/root.h"

#include <time.h>

static uint64_t weigh(program *program)
{
    uint64_t total = 0;
    jitlamp_error fault;
    bool has_skeletons = false;
    for (size_t at = 0; at < program->dwarf->units.count; at++) {
        unit_header *header = &program->dwarf->units.items[at];
        unit unit;
        fault.status = JITLAMP_OK;
        total += header->end - header->offset;
        if (header_may_be_skeleton(header) && unit_open(&unit, header, &fault) && unit.split_name) {
            total += program_split_weight(program, &unit);
            has_skeletons = true;
        }
    }
    const dwarf_file *package = has_skeletons ? program_package(program, &fault) : NULL;
    for (size_t at = 0; package && at < package->units.count; at++)
        if (header_is_of_type(&package->units.items[at]))
            total += package->units.items[at].end - package->units.items[at].offset;
    return total;
}

static void *keep_reporting(void *context)
{
    progress *progress = context;
    progress->total = weigh(progress->program);
    for (bool is_stopped = false; !is_stopped;) {
        uint64_t done = 0;
        for (size_t worker = 0; worker < MOST_WORKERS; worker++)
            done += atomic_load_explicit(&progress->counters[worker].bytes, memory_order_relaxed);
        if (done < progress->total)
            progress->report.function(progress->report.context, done, progress->total);
        struct timespec due;
        clock_gettime(CLOCK_MONOTONIC, &due);
        long nanoseconds = due.tv_nsec + 100000000;
        due = (struct timespec){due.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
        pthread_mutex_lock(&progress->lock);
        if (!progress->is_stopped)
            pthread_cond_clockwait(&progress->stopped, &progress->lock, CLOCK_MONOTONIC, &due);
        is_stopped = progress->is_stopped;
        pthread_mutex_unlock(&progress->lock);
    }
    return NULL;
}

void progress_start(progress *progress, program *program, progress_report report)
{
    progress->program = program;
    progress->report = report;
    progress->has_thread =
        report.function && !pthread_create(&progress->thread, NULL, keep_reporting, progress);
}

void progress_stop(progress *progress, bool is_finished)
{
    if (!progress->has_thread)
        return;
    pthread_mutex_lock(&progress->lock);
    progress->is_stopped = true;
    pthread_cond_signal(&progress->stopped);
    pthread_mutex_unlock(&progress->lock);
    pthread_join(progress->thread, NULL);
    if (is_finished)
        progress->report.function(progress->report.context, progress->total, progress->total);
}
