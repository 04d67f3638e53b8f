/* A scan's progress, in bytes. Each worker adds to a counter of its own, and a thread of the
 * report's weighs the work and reads the counters. So no worker ever waits for a report. */
#ifndef JITLAMP_TOOLS_DWARF_PROGRESS_H
#define JITLAMP_TOOLS_DWARF_PROGRESS_H

#include "tools/dwarf/program.h"
#include "tools/system/workers.h"

typedef struct progress_report {
    void (*function)(void *context, uint64_t done, uint64_t total);
    void *context;
} progress_report;

typedef struct progress {
    struct {
        _Alignas(64) atomic_uint_least64_t bytes;
    } counters[MOST_WORKERS];
    program *program;
    progress_report report;
    bool has_thread;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopped;
    bool is_stopped;
    uint64_t total;
} progress;

/* `progress` is all zeros. */
void progress_start(progress *progress, program *program, progress_report report);
/* Ends with a report of the whole, if the work was finished. */
void progress_stop(progress *progress, bool is_finished);

static inline void progress_add(progress *progress, unsigned worker, uint64_t bytes)
{
    atomic_fetch_add_explicit(&progress->counters[worker].bytes, bytes, memory_order_relaxed);
}

#endif
