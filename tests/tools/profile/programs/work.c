/* Programs with a known split of time. Usage: work MODE MILLISECONDS. In most modes, `light` takes
 * a quarter of that CPU time and `heavy` the rest. */
#include "spin.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STEPS = 20000,
    DEPTH = 5000,
    PROFILER_RATE = 499
};

static int64_t total;
static char **words;

APART static void light(uint64_t steps)
{
    spin(steps);
}

APART static void heavy(uint64_t steps)
{
    spin(3 * steps);
}

APART static void light_for(int64_t time)
{
    for (int64_t end = cpu_time() + time; cpu_time() < end;)
        light(STEPS);
}

APART static void heavy_for(int64_t time)
{
    for (int64_t end = cpu_time() + time; cpu_time() < end;)
        heavy(STEPS / 3);
}

static void in_turns(void)
{
    while (cpu_time() < total) {
        light(STEPS);
        heavy(STEPS);
    }
}

static void in_phases(void)
{
    light_for(total / 4);
    heavy_for(total - total / 4);
}

INLINED void inlined_light(void)
{
    spin(STEPS);
}

INLINED void inlined_heavy(void)
{
    spin((uint64_t)3 * STEPS);
}

APART static void inlined(void)
{
    while (cpu_time() < total) {
        inlined_light();
        inlined_heavy();
    }
}

/* Even ticks at this rate would all find the same function. */
static void periodic(void)
{
    int64_t period = SECOND / (words[3] ? strtol(words[3], NULL, 10) : PROFILER_RATE);
    for (unsigned round = 0; round % 256 || cpu_time() < total; round++)
        if (read_clock(CLOCK_MONOTONIC) % period < period / 4)
            light(3000);
        else
            heavy(1000);
}

static void in_bursts(void)
{
    while (cpu_time() < total) {
        light_for(MILLISECOND / 2);
        usleep(2000);
        heavy_for(3 * MILLISECOND / 2);
        usleep(1000);
    }
}

static void *run_light(void *time)
{
    light_for((intptr_t)time);
    return NULL;
}

APART static void *sleep_for_ever(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void on_threads(void)
{
    pthread_t worker, sleeper;
    pthread_create(&sleeper, NULL, sleep_for_ever, NULL);
    pthread_create(&worker, NULL, run_light, (void *)(total / 4));
    heavy_for(total - total / 4);
    pthread_join(worker, NULL);
}

static void on_brief_threads(void)
{
    for (int64_t done = 0; done < total; done += (int64_t)8 * MILLISECOND) {
        pthread_t worker;
        pthread_create(&worker, NULL, run_light, (void *)((intptr_t)2 * MILLISECOND));
        pthread_join(worker, NULL);
        heavy_for((int64_t)6 * MILLISECOND);
    }
}

/* Each of two processes works briefly, wakes the other, and sleeps. */
static void ping_pong(void)
{
    int ends[2];
    char ball = 0;
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
        exit(2);
    int side = !fork();
    close(ends[!side]);
    while (cpu_time() < total / 2 && (side || send(ends[side], &ball, 1, MSG_NOSIGNAL) == 1) &&
           read(ends[side], &ball, 1) == 1) {
        light_for(MILLISECOND / 2);
        if (side && send(ends[side], &ball, 1, MSG_NOSIGNAL) != 1)
            break;
    }
}

static void only_light(void)
{
    light_for(total / 4);
}

/* A grandchild, whose parent ends at once, works in another program. */
static void in_orphan(void)
{
    int ends[2];
    char nothing;
    if (pipe(ends))
        exit(2);
    if (!fork())
        _exit(fork() ? 0 : execl("/proc/self/exe", "orphan", "light", words[2], NULL));
    close(ends[1]);
    heavy_for(total - total / 4);
    exit((int)read(ends[0], &nothing, 1));
}

static void *exec_light(void *unused)
{
    execl("/proc/self/exe", "next", "light", words[2], NULL);
    return unused;
}

static void across_exec(void)
{
    pthread_t other;
    heavy_for(total - total / 4);
    pthread_create(&other, NULL, exec_light, NULL);
    pthread_join(other, NULL);
}

static void *outlive(void *unused)
{
    heavy_for(total - total / 4);
    return unused;
}

static void after_first_thread(void)
{
    pthread_t other;
    light_for(total / 4);
    pthread_create(&other, NULL, outlive, NULL);
    pthread_exit(NULL);
}

APART static void descend(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth)
        descend(depth - 1);
    else
        in_turns();
    __asm__ volatile("");
}

static void deep(void)
{
    descend(DEPTH - 1);
}

static void crash(void)
{
    in_turns();
    raise(SIGKILL);
}

static void *read_to_end(void *unused)
{
    while (getchar() != EOF)
        continue;
    exit(0);
    return unused;
}

static void endless(void)
{
    pthread_t other;
    pthread_create(&other, NULL, sleep_for_ever, NULL);
    pthread_create(&other, NULL, read_to_end, NULL);
    printf("ready %d\n", getpid());
    fflush(stdout);
    total = INT64_MAX;
    in_turns();
}

APART static void call_library(const char *path, const char *name)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        exit(2);
    ((void (*)(uint64_t))dlsym(library, name))(strtoull(words[5], NULL, 10));
    dlclose(library);
}

/* The two libraries are alike but for their names, and so get the same address. */
APART static void call_even(void)
{
    call_library(words[3], "even_work");
    __asm__ volatile("");
}

APART static void call_uneven(void)
{
    call_library(words[4], "odd__work");
    __asm__ volatile("");
}

static void swap_libraries(void)
{
    while (cpu_time() < total) {
        call_even();
        call_uneven();
    }
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"turns", in_turns},
                 {"phases", in_phases},
                 {"inlined", inlined},
                 {"periodic", periodic},
                 {"bursts", in_bursts},
                 {"threads", on_threads},
                 {"brief", on_brief_threads},
                 {"ping-pong", ping_pong},
                 {"light", only_light},
                 {"orphan", in_orphan},
                 {"exec", across_exec},
                 {"outlived", after_first_thread},
                 {"deep", deep},
                 {"crash", crash},
                 {"endless", endless},
                 {"libraries", swap_libraries}};
    words = arguments;
    total = count > 2 ? strtol(words[2], NULL, 10) * MILLISECOND : 0;
    for (size_t at = 0; count > 1 && at < sizeof modes / sizeof *modes; at++)
        if (!strcmp(words[1], modes[at].name)) {
            modes[at].run();
            return 0;
        }
    return 2;
}
