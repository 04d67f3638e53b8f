/* Selections and triggers change all the time, but soak:tick is always on. So each worker's ticks
 * must be in the files without a gap.
 *
 * SOAK_RING_BYTES and SOAK_STREAM_BYTES are the options of those names. SOAK_STREAM adds the
 * stream, SOAK_OWN_FILES gives each child its own files, and SOAK_RESTARTS stops and starts. */
#include "soak.h"

#include <jitlamp/trace.h>

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

pthread_rwlock_t restarting = PTHREAD_RWLOCK_INITIALIZER;

static int nowhere;
static uint64_t ticks_before_start;
static _Thread_local volatile uint64_t last_heard;

static void hear(__attribute__((unused)) void *context, const jitlamp_trace_event *event)
{
    if (!strcmp(event->site->name, "tick"))
        last_heard = event->arguments[1] + 1;
}

static void choose(const char *selection, uint64_t flags)
{
    jitlamp_error error;
    must(jitlamp_trace_select(selection, flags | JITLAMP_TRACE_ALLOW_UNMATCHED, &error), &error);
}

static uint64_t all_ticks(void)
{
    uint64_t total = 0;
    for (size_t at = 0; at < WORKERS; at++)
        total += progress->ticks[at];
    return total;
}

static void start(uint64_t flags)
{
    bool is_own = setting("OWN_FILES");
    const char *stream = is_own ? "%p.stream" : "all.stream";
    jitlamp_trace_options options = {.size = sizeof options,
                                     .flags = flags,
                                     .rings_path = is_own ? "%p.rings" : "all.rings",
                                     .ring_bytes = setting("RING_BYTES"),
                                     .stream_path = setting("STREAM") ? stream : NULL,
                                     .stream_bytes = setting("STREAM_BYTES"),
                                     .snap_path = "trigger-%p.snap",
                                     .callback = hear,
                                     .print_descriptor = nowhere};
    jitlamp_error error;
    must(jitlamp_trace_start(&options, &error), &error);
    choose("*", JITLAMP_TRACE_RECORD | JITLAMP_TRACE_COUNT | JITLAMP_TRACE_CALLBACK);
    ticks_before_start = all_ticks();
}

static void check_count(void *is_found, const jitlamp_site_info *site, uint64_t count)
{
    if (strcmp(site->name, "tick") != 0)
        return;
    REQUIRE(count == all_ticks() - ticks_before_start);
    *(bool *)is_found = true;
}

static void stop(void)
{
    bool is_found = false;
    REQUIRE(!jitlamp_trace_counts(check_count, &is_found, NULL) && is_found);
    jitlamp_trace_stop();
}

void tracing_begin(void)
{
    nowhere = open("/dev/null", O_WRONLY);
    start(0);
}

void tracing_end(void)
{
    stop();
    close(nowhere);
}

void tracing_tick(worker *worker)
{
    pthread_rwlock_rdlock(&restarting);
    JITLAMP_EVENT(soak, tick, "%u %lu %d", worker->number, worker->ticks, getpid());
    REQUIRE(last_heard == ++worker->ticks);
    if (!worker->is_in_child)
        progress->ticks[worker->number] = worker->ticks;
    pthread_rwlock_unlock(&restarting);
}

void tracing_switch(worker *worker)
{
    static const char *const with_ticks[] = {"*", "soak:tick", "soak,plugin", "!*{kind=span}",
                                             "!soak:step"};
    /* A handler may not take a stack. */
    static const char *const others[] = {"", "", "soak:stacked", "soak:stacked,plugin,jitlamp"};
    static const char *const triggers[] = {"", "resume@*", "resume@plugin;snap,delay=40@soak:ran",
                                           "snap,delay=50@handler"};
    jitlamp_error error;
    pthread_rwlock_rdlock(&restarting);
    unsigned kind = pick(worker, 5);
    if (kind < 3)
        choose(with_ticks[pick(worker, COUNT_OF(with_ticks))],
               1 + pick(worker, 3) + (pick(worker, 2) ? JITLAMP_TRACE_CALLBACK : 0));
    else if (kind == 3)
        choose(others[pick(worker, COUNT_OF(others))],
               pick(worker, 4) ? JITLAMP_TRACE_STACKS : JITLAMP_TRACE_PRINT);
    else
        must(jitlamp_trace_set_triggers(triggers[pick(worker, COUNT_OF(triggers))],
                                        JITLAMP_TRACE_ALLOW_UNMATCHED, &error),
             &error);
    pthread_rwlock_unlock(&restarting);
}

void tracing_snap(worker *worker)
{
    char path[32];
    jitlamp_error error;
    snprintf(path, sizeof path, "%u.snap", worker->number);
    unlink(path); /* a child may hold it open, and then it would be added to */
    pthread_rwlock_rdlock(&restarting);
    disk_allowed(jitlamp_trace_snap(path, &error), &error);
    pthread_rwlock_unlock(&restarting);
}

void tracing_restart(worker *worker)
{
    if (!setting("RESTARTS"))
        return;
    pthread_rwlock_wrlock(&restarting);
    stop();
    start(JITLAMP_TRACE_APPEND | (pick(worker, 2) ? JITLAMP_TRACE_PATCH_THROUGH_FILE : 0));
    pthread_rwlock_unlock(&restarting);
}
