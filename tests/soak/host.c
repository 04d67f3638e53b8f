/* A host that uses every part at once, and checks each answer that it gets. It writes its files in
 * the current directory. Usage: host LEDGER, with these variables:
 *
 *   SOAK_SEED
 *   SOAK_STEPS                  of each worker; 0 to go on until the ledger says stop
 *   SOAK_KILL_STEP, _KILL_DELAY SIGKILL comes so many microseconds after that step, or the start
 *   SOAK_RING_BYTES, _STREAM, _STREAM_BYTES, _OWN_FILES, _RESTARTS    see tracing.c
 *   SOAK_FILE_BYTES, _BALLAST_BYTES                                   see disk.c */
#include "soak.h"

#include <jitlamp/trace.h>

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

ledger *progress;

static atomic_long blocks_held;
static _Thread_local worker in_handler;

uint64_t setting(const char *name)
{
    char variable[64];
    snprintf(variable, sizeof variable, "SOAK_%s", name);
    const char *value = getenv(variable);
    return value ? strtoull(value, NULL, 10) : 0;
}

void must(jitlamp_status status, const jitlamp_error *error)
{
    if (status)
        require_context("%s", error->message);
    REQUIRE(!status);
}

static void *allocate(__attribute__((unused)) void *context, size_t bytes)
{
    blocks_held++;
    return malloc(bytes);
}

static void release(__attribute__((unused)) void *context, void *block)
{
    blocks_held--;
    free(block);
}

static timer_t create_timer(int signal)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = signal};
    event._sigev_un._tid = gettid();
    timer_t timer;
    REQUIRE(!timer_create(CLOCK_MONOTONIC, &event, &timer));
    return timer;
}

/* A timer, unlike another thread, interrupts at any instruction even on one core. */
static void arm(timer_t timer, uint64_t microseconds)
{
    struct itimerspec once = {.it_value.tv_nsec = 1 + 1000 * (long)microseconds};
    REQUIRE(!timer_settime(timer, 0, &once, NULL));
}

static void kill_if_due(uint64_t step)
{
    if (setting("KILL_DELAY") && setting("KILL_STEP") == step)
        arm(create_timer(SIGKILL), setting("KILL_DELAY"));
}

static void on_alarm(__attribute__((unused)) int signal)
{
    JITLAMP_SPAN(handler, alarm, "%u", in_handler.number);
    functions_look_up(&in_handler);
}

static void use_plugin(worker *worker)
{
    void *plugin = dlopen(PLUGIN, RTLD_NOW);
    REQUIRE(plugin);
    void (*run)(uint64_t) = (void (*)(uint64_t))dlsym(plugin, "plugin_run");
    REQUIRE(run);
    run(pick(worker, 1000));
    REQUIRE(!dlclose(plugin));
}

static void list_process(void)
{
    uint64_t at = progress->process_count++;
    REQUIRE(at < MOST_PROCESSES);
    progress->processes[at] = (uint64_t)getpid();
}

static _Noreturn void be_child(worker *worker)
{
    list_process();
    pthread_rwlock_init(&unwinding, NULL);
    pthread_rwlock_init(&restarting, NULL);
    worker->is_in_child = true;
    for (worker->ticks = 0; worker->ticks < 5;) {
        tracing_tick(worker);
        functions_change(worker);
        functions_look_up(worker);
        functions_run(worker);
    }
    jitlamp_trace_stop();
    _exit(0);
}

static void fork_child(worker *worker)
{
    pthread_rwlock_rdlock(&restarting);
    pthread_rwlock_wrlock(&unwinding);
    pid_t child = fork();
    if (!child)
        be_child(worker);
    pthread_rwlock_unlock(&unwinding);
    pthread_rwlock_unlock(&restarting);
    int status;
    while (waitpid(child, &status, 0) != child)
        REQUIRE(errno == EINTR);
    REQUIRE(child > 0 && !status);
}

static void *look_up_and_end(void *worker)
{
    JITLAMP_SPAN(soak, visitor, "");
    functions_look_up(worker);
    return NULL;
}

static void start_thread(worker *worker)
{
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, NULL, look_up_and_end, worker) && !pthread_join(thread, NULL));
}

static void take_step(worker *worker)
{
    static const struct {
        unsigned share; /* of 1,000 */
        void (*take)(struct worker *worker);
    } steps[] = {{520, functions_change}, {250, functions_run},       {128, functions_look_up},
                 {10, functions_flush},   {40, tracing_switch},       {3, tracing_snap},
                 {2, tracing_restart},    {5, heaps_write},           {3, heaps_fork},
                 {3, fork_child},         {16, use_plugin},           {5, start_thread},
                 {10, disk_fill_or_free}, {5, functions_write_object}};
    size_t at = 0;
    for (unsigned left = pick(worker, 1000); left >= steps[at].share; at++)
        left -= steps[at].share;
    JITLAMP_SPAN(soak, step, "%zu", at);
    steps[at].take(worker);
}

__attribute__((noinline)) static void *work(void *context)
{
    worker *worker = context;
    in_handler = *worker;
    timer_t timer = create_timer(SIGALRM);
    for (uint64_t steps = setting("STEPS");
         steps ? worker->ticks < steps : !progress->should_stop;) {
        tracing_tick(worker);
        kill_if_due(worker->ticks);
        arm(timer, pick(worker, 60));
        take_step(worker);
    }
    timer_delete(timer);
    return NULL;
}

static int count_descriptors(void)
{
    int count = 0;
    for (int descriptor = 0; descriptor < 1024; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED, open(argv[1], O_RDWR), 0);
    REQUIRE(progress != MAP_FAILED);
    list_process();
    int descriptors = count_descriptors();
    jitlamp_allocator allocator = {sizeof allocator, allocate, release, NULL};
    REQUIRE(!jitlamp_set_allocator(&allocator, NULL));
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    kill_if_due(0);
    functions_begin();
    tracing_begin();

    pthread_t threads[WORKERS];
    worker workers[WORKERS];
    for (unsigned at = 0; at < WORKERS; at++) {
        workers[at] = (worker){.number = at, .seed = setting("SEED") * WORKERS + at};
        REQUIRE(!pthread_create(&threads[at], NULL, work, &workers[at]));
    }
    for (unsigned at = 0; at < WORKERS; at++)
        pthread_join(threads[at], NULL);

    functions_end();
    tracing_end();
    REQUIRE(count_descriptors() == descriptors);
    REQUIRE(blocks_held < 30); /* the sites are kept for ever */
    return 0;
}
