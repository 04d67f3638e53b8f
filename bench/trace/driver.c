/* Usage: driver SHAPE CALLS
 *        driver interpret CHECKS STEPS
 *        driver threads EVENTS THREADS   prints the nanoseconds that an event took */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "designs.h"
#include "shapes.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef DESIGN_FLAG
char flags[3];

void trace(int id, const char *format, ...)
{
    printf("%d %s\n", id, format);
}
#endif

int opaque(int value)
{
    return value;
}

int search_interfaces(type *actual, type *wanted)
{
    return (actual->id + wanted->id) % 2;
}

static long event_count;

static void *time_events(void *nanoseconds)
{
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int at = 0; at < event_count; at++)
        with_event(at, at & 1023);
    clock_gettime(CLOCK_MONOTONIC, &end);
    *(double *)nanoseconds =
        ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
        (double)event_count;
    return NULL;
}

static void run_threads(long count)
{
    pthread_t threads[2];
    double times[2] = {0, 0};
    for (long at = 0; at < count && at < 2; at++)
        pthread_create(&threads[at], NULL, time_events, &times[at]);
    for (long at = 0; at < count && at < 2; at++)
        pthread_join(threads[at], NULL);
    printf("%.2f ns\n", (times[0] + times[1]) / (double)count);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*function)(int, int);
    } shapes[] = {{"event", with_event}, {"both", with_both}, {"leaf", leaf},
                  {"sum", sum},          {"tail", tail_call}, {"early", early_return}};
    if (argc < 3 || START())
        return EXIT_FAILURE;
    long count = event_count = strtol(argv[2], NULL, 10);
    long extra = argc > 3 ? strtol(argv[3], NULL, 10) : 1;
    if (!strcmp(argv[1], "threads"))
        run_threads(extra);
    if (!strcmp(argv[1], "interpret"))
        printf("%u\n", interpret(count, extra) & 1);
    for (size_t shape = 0; shape < sizeof shapes / sizeof *shapes; shape++)
        for (int at = 0, calls = strcmp(argv[1], shapes[shape].name) ? 0 : (int)count; at < calls;
             at++)
            shapes[shape].function(at, 7);
    return EXIT_SUCCESS;
}
