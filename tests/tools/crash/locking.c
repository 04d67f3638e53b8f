/* Threads that wait in every way. Each prints its label and its id.
 * Usage: locking SCENE [abort], where a number is the scene of a ring of that many threads. Without
 * `abort`, it prints "ready" and stays. */
#define _GNU_SOURCE 1
#include <link.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Under an emulator, /proc has the number of the host's call. */
#ifndef HOST_FUTEX
#define HOST_FUTEX SYS_futex
#endif

typedef void action(void *object);

/* A thread does `first`, waits until all have, and then does `second`, which blocks. */
typedef struct role {
    char label[32];
    action *first, *second;
    void *held, *wanted;
    pthread_t thread;
    atomic_int id;
} role;

static role roles[1000];
static int role_count;
static atomic_int prepared, blocking;
static int gate[2]; /* a pipe, since a wait on a futex would pass for the final one */
static struct timespec far = {.tv_sec = 1L << 33};

pthread_mutex_t normal[2], recursive[2], checking[2], adaptive[2], inheriting[2], robust[2];
pthread_mutex_t timed[2], own, own_inheriting, abandoned, abandoned_inheriting, shared, joined;
pthread_mutex_t beside_rwlock, beside_stream, beside_loader, slow, for_condition, busy[2];
pthread_rwlock_t written, read_only;
pthread_cond_t condition;
sem_t semaphore;
/* It looks like a held mutex, and is another runtime's. */
int foreign[10] __attribute__((aligned(8))) = {2, 0, 99999, 1};

static void nothing(void *object)
{
    (void)object;
}

static void rest(void *object)
{
    (void)object;
    for (;;)
        pause();
}

static void lock(void *mutex)
{
    pthread_mutex_lock(mutex);
}

static void lock_timed(void *mutex)
{
    pthread_mutex_timedlock(mutex, &far);
}

static void lock_read(void *rwlock)
{
    pthread_rwlock_rdlock(rwlock);
}

static void lock_write(void *rwlock)
{
    pthread_rwlock_wrlock(rwlock);
}

static void lock_stream(void *stream)
{
    flockfile(stream);
}

static void print(void *stream)
{
    fputs("never\n", stream);
}

static void join(void *other)
{
    pthread_join(((role *)other)->thread, NULL);
}

static void wait_for_condition(void *mutex)
{
    pthread_mutex_lock(mutex);
    for (;;)
        pthread_cond_wait(&condition, mutex);
}

static void wait_for_semaphore(void *object)
{
    sem_wait(object);
}

static void wait_as_foreigner(void *word)
{
    for (;;)
        syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, 2, NULL);
}

static atomic_bool is_in_loader;

static int lock_in_loader(struct dl_phdr_info *info, size_t size, void *mutex)
{
    (void)info, (void)size;
    is_in_loader = true;
    return pthread_mutex_lock(mutex);
}

static void enter_loader(void *mutex)
{
    dl_iterate_phdr(lock_in_loader, mutex);
}

static void enter_loader_second(void *mutex)
{
    while (!is_in_loader)
        usleep(1000);
    enter_loader(mutex);
}

/* Always in one order, so it never deadlocks. */
static void *contend_briefly(void *unused)
{
    for (int round = 0; round < 200; round++) {
        pthread_mutex_lock(&busy[0]);
        pthread_mutex_lock(&busy[1]);
        pthread_mutex_unlock(&busy[0]);
        if (round % 8 == 0)
            usleep(50);
        pthread_mutex_unlock(&busy[1]);
    }
    return unused;
}

static void contend(void *with_new_threads)
{
    for (pthread_t thread;;) {
        if (!with_new_threads)
            contend_briefly(NULL);
        else if (!pthread_create(&thread, NULL, contend_briefly, NULL))
            pthread_join(thread, NULL);
    }
}

static void *play(void *argument)
{
    role *role = argument;
    role->id = gettid();
    dprintf(1, "%s %d\n", role->label, role->id);
    role->first(role->held);
    prepared++;
    if (role->second && read(gate[0], &(char){0}, 1))
        abort();
    blocking++;
    if (role->second)
        role->second(role->wanted);
    return NULL;
}

static role *add(const char *label, action *first, void *held, action *second, void *wanted)
{
    role *added = &roles[role_count++];
    *added = (role){.first = first, .second = second, .held = held, .wanted = wanted};
    snprintf(added->label, sizeof added->label, "%s", label);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    pthread_create(&added->thread, &attributes, play, added);
    while (prepared < role_count)
        usleep(100);
    if (!second)
        pthread_join(added->thread, NULL);
    return added;
}

static void *make(pthread_mutex_t *mutex, int type, int protocol, int robustness, int sharing)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    pthread_mutexattr_setrobust(&attributes, robustness);
    pthread_mutexattr_setpshared(&attributes, sharing);
    pthread_mutex_init(mutex, &attributes);
    return mutex;
}

static void add_pair(const char *name, pthread_mutex_t *pair, action *second, int type,
                     int protocol, int robustness)
{
    for (int at = 0; at < 2; at++) {
        char label[32];
        snprintf(label, sizeof label, "%s%d", name, at);
        add(label, lock, make(&pair[at], type, protocol, robustness, 0), second, &pair[!at]);
    }
}

static void add_stuck(void)
{
    add_pair("normal", normal, lock, PTHREAD_MUTEX_NORMAL, 0, 0);
    add_pair("recursive", recursive, lock, PTHREAD_MUTEX_RECURSIVE, 0, 0);
    add_pair("checking", checking, lock, PTHREAD_MUTEX_ERRORCHECK, 0, 0);
    add_pair("adaptive", adaptive, lock, PTHREAD_MUTEX_ADAPTIVE_NP, 0, 0);
    add_pair("inheriting", inheriting, lock, 0, PTHREAD_PRIO_INHERIT, 0);
    add_pair("robust", robust, lock, 0, 0, PTHREAD_MUTEX_ROBUST);
    add("bystander", nothing, NULL, lock, &normal[0]);
    add("own", lock, &own, lock, &own);
    add("own_inheriting", lock, make(&own_inheriting, 0, PTHREAD_PRIO_INHERIT, 0, 0), lock,
        &own_inheriting);
    add("leaver", lock, &abandoned, NULL, NULL);
    add("abandoned", nothing, NULL, lock, &abandoned);
    add("inheriting_leaver", lock, make(&abandoned_inheriting, 0, PTHREAD_PRIO_INHERIT, 0, 0), NULL,
        NULL);
    add("abandoned_inheriting", nothing, NULL, lock, &abandoned_inheriting);
    add("joiner", lock, &joined, join, add("joined", nothing, NULL, lock, &joined));
    add("writer", lock_write, &written, lock, &beside_rwlock);
    add("reader", lock, &beside_rwlock, lock_read, &written);
    add("second_writer", nothing, NULL, lock_write, &written);
    add("stream_holder", lock_stream, stdout, lock, &beside_stream);
    add("printer", lock, &beside_stream, print, stdout);
    add("loader_waiter", lock, &beside_loader, enter_loader_second, &beside_loader);
    add("loader_holder", nothing, NULL, enter_loader, &beside_loader);
}

static void add_calm(void)
{
    add_pair("timed", timed, lock_timed, 0, 0, 0);
    add("slow_holder", lock, &slow, rest, NULL);
    add("slow", nothing, NULL, lock, &slow);
    void *on_heap = calloc(1, sizeof(pthread_mutex_t));
    add("heap_holder", lock, on_heap, rest, NULL);
    add("heap", nothing, NULL, lock, on_heap);
    add("sharer", lock, make(&shared, 0, 0, 0, PTHREAD_PROCESS_SHARED), NULL, NULL);
    add("shared", nothing, NULL, lock, &shared);
    add("reading", lock_read, &read_only, rest, NULL);
    add("behind_readers", nothing, NULL, lock_write, &read_only);
    add("condition", nothing, NULL, wait_for_condition, &for_condition);
    sem_init(&semaphore, 0, 0);
    add("semaphore", nothing, NULL, wait_for_semaphore, &semaphore);
    add("foreign", nothing, NULL, wait_as_foreigner, foreign);
}

static void add_ring(int count)
{
    static pthread_mutex_t ring[sizeof roles / sizeof *roles];
    for (int at = 0; at < count; at++)
        add("ring", lock, &ring[at], lock, &ring[(at + 1) % count]);
}

static bool is_blocked(const role *role)
{
    char path[64];
    long call = -1;
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", role->id);
    FILE *file = fopen(path, "r");
    char line[32] = "";
    /* NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection) */
    if (file && fgets(line, sizeof line, file))
        call = strtol(line, NULL, 10);
    if (file)
        fclose(file);
    return call == HOST_FUTEX || role->second == rest || role->second == contend || !role->second;
}

int main(int count, char **arguments)
{
    const char *scene = arguments[1];
    if (pipe(gate))
        abort();
    mallopt(M_ARENA_MAX, 1); /* gcore would write 64 MiB for each */
    if (!strcmp(scene, "stuck"))
        add_stuck();
    add_ring((int)strtol(scene, NULL, 10));
    if (!strcmp(scene, "calm"))
        add_calm();
    for (long at = 0; !strcmp(scene, "busy") && at < 12; at++)
        add("busy", nothing, NULL, contend, (void *)(at % 3 == 0 ? 1L : 0L));
    if (!strcmp(scene, "leaderless")) {
        lock(&own);
        add("orphan", nothing, NULL, lock, &own);
    }
    sigset_t release;
    sigemptyset(&release);
    sigaddset(&release, SIGUSR1);
    sigprocmask(SIG_BLOCK, &release, NULL);
    if (!strcmp(scene, "signalling"))
        add("consumer", lock, &own, lock, &own);
    if (!strcmp(scene, "worker") &&
        syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){.flags = IORING_SETUP_SQPOLL}) < 0)
        return perror("io_uring_setup"), 1;
    close(gate[1]);
    while (blocking < role_count)
        usleep(1000);
    /* An emulator has locks of its own, in which a thread may wait for a moment. */
    for (int still_rounds = 0; still_rounds < 3; usleep(1000)) {
        still_rounds++;
        for (int at = 0; at < role_count; at++)
            still_rounds = is_blocked(&roles[at]) ? still_rounds : 0;
    }
    if (count > 2)
        abort();
    dprintf(1, "ready\n");
    if (!strcmp(scene, "leaderless"))
        syscall(SYS_exit, 0);
    if (!strcmp(scene, "signalling") && sigwaitinfo(&release, NULL) > 0)
        pthread_mutex_unlock(&own);
    rest(NULL);
}
