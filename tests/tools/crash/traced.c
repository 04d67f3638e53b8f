/* Two threads with open spans. The rings are in memory, unless JITLAMP_TRACE starts the tracer. */
#include "host.h"

#include <jitlamp/trace.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_barrier_t parked;

static void *work(void *unused)
{
    JITLAMP_SPAN(worker, job, "%s", "bell\a");
    JITLAMP_EVENT(worker, parked, "for good");
    pthread_barrier_wait(&parked);
    for (;;)
        pause();
    return unused;
}

static void start(void)
{
    jitlamp_trace_options options = {.size = sizeof options, .ring_bytes = 16 << 10};
    if (getenv("JITLAMP_TRACE") ? jitlamp_trace_start_from_env()
                                : jitlamp_trace_start(&options, NULL) ||
                                      jitlamp_trace_select("*", JITLAMP_TRACE_RECORD, NULL))
        exit(2);
    pthread_t thread;
    pthread_barrier_init(&parked, NULL, 2);
    pthread_create(&thread, NULL, work, NULL);
    pthread_barrier_wait(&parked);
}

static void tick(long first, long end)
{
    JITLAMP_SPAN(vm, ticks, "from %ld", first);
    for (long number = first; number < end; number++)
        JITLAMP_EVENT(vm, tick, "%ld", number);
}

void trace_and_crash(long events)
{
    start();
    JITLAMP_SPAN(vm, run, "%ld events", events);
    tick(0, events);
    JITLAMP_SPAN(vm, call, "%s", "outer");
    generate(SHAPE_POINTER, "outer")(24, fault);
}

/* It goes on tracing after a line of input. */
void trace_and_wait(long events)
{
    start();
    tick(0, events);
    puts("waiting");
    fflush(stdout);
    getchar();
    tick(events, 2 * events);
}
