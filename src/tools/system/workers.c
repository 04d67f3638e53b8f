#include "tools/system/workers.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

typedef struct loop {
    worker_task *run;
    void *context;
    size_t tasks;
    atomic_size_t next_task;
    atomic_uint next_worker;
    atomic_bool has_failed;
    jitlamp_error failure;
    cpu_set_t cpus; /* the caller's */
    bool starts_elsewhere;
} loop;

unsigned workers_for(unsigned wish)
{
    cpu_set_t cpus;
    if (!wish)
        wish = sched_getaffinity(0, sizeof cpus, &cpus) ? 1 : (unsigned)CPU_COUNT(&cpus);
    return wish < MOST_WORKERS ? wish : MOST_WORKERS;
}

static void work(loop *loop, unsigned worker)
{
    jitlamp_error error;
    while (!atomic_load_explicit(&loop->has_failed, memory_order_relaxed)) {
        size_t task = atomic_fetch_add_explicit(&loop->next_task, 1, memory_order_relaxed);
        if (task >= loop->tasks)
            return;
        if (loop->run(loop->context, worker, task, &error) &&
            !atomic_exchange(&loop->has_failed, true))
            loop->failure = error;
    }
}

static void *start(void *context)
{
    loop *loop = context;
    if (loop->starts_elsewhere)
        sched_setaffinity(0, sizeof loop->cpus, &loop->cpus);
    work(loop, atomic_fetch_add(&loop->next_worker, 1));
    return NULL;
}

/* Linux may leave a new thread queued behind its busy parent for 15 ms while another CPU idles. So
 * threads start on the other CPUs, and then free themselves. */
static size_t start_threads(loop *loop, pthread_t *threads, size_t wanted)
{
    pthread_attr_t attributes;
    if (!wanted || pthread_attr_init(&attributes))
        return 0;
    int own = sched_getcpu();
    if (own >= 0 && !sched_getaffinity(0, sizeof loop->cpus, &loop->cpus)) {
        cpu_set_t others = loop->cpus;
        CPU_CLR(own, &others);
        loop->starts_elsewhere =
            CPU_COUNT(&others) && !pthread_attr_setaffinity_np(&attributes, sizeof others, &others);
    }
    size_t started = 0;
    while (started < wanted && !pthread_create(&threads[started], &attributes, start, loop))
        started++;
    pthread_attr_destroy(&attributes);
    return started;
}

jitlamp_status workers_run(unsigned workers, size_t tasks, worker_task *run, void *context,
                           jitlamp_error *error)
{
    loop loop = {.run = run, .context = context, .tasks = tasks, .next_worker = 1};
    pthread_t threads[MOST_WORKERS];
    size_t wanted = workers < tasks ? workers : tasks;
    size_t started = start_threads(&loop, threads, wanted ? wanted - 1 : 0);
    work(&loop, 0);
    while (started)
        pthread_join(threads[--started], NULL);
    if (loop.has_failed && error)
        *error = loop.failure;
    return loop.has_failed ? loop.failure.status : JITLAMP_OK;
}
