/* Usage: crowd THREADS
 * Each thread has two spans and then waits. Prints the process's address space in KB. */
#include <jitlamp/trace.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_barrier_t traced;

__attribute__((noinline)) static void inner(void)
{
    JITLAMP_SPAN(crowd, inner, "");
}

__attribute__((noinline)) static void outer(void)
{
    JITLAMP_SPAN(crowd, outer, "");
    inner();
}

static void *run_thread(void *unused)
{
    outer();
    pthread_barrier_wait(&traced);
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    unsigned count = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 0;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    if (jitlamp_trace_start_from_env() || pthread_barrier_init(&traced, NULL, count + 1))
        return EXIT_FAILURE;
    for (pthread_t thread; count--;)
        if (pthread_create(&thread, &attributes, run_thread, NULL))
            return EXIT_FAILURE;
    pthread_barrier_wait(&traced);
    char pages[32];
    FILE *sizes = fopen("/proc/self/statm", "re");
    if (!sizes)
        return EXIT_FAILURE;
    if (fgets(pages, sizeof pages, sizes))
        printf("%ld KB\n", strtol(pages, NULL, 10) * (getpagesize() >> 10));
    return fclose(sizes) ? EXIT_FAILURE : EXIT_SUCCESS;
}
