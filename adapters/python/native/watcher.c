#include "watcher.h"

#include "series.h"

#include <jitlamp/heap.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>

enum {
    STACK_BYTES = 512 << 10,
    /* The wait between two looks at resident memory is as long as a program needs, at the least,
     * to reach the threshold. */
    FASTEST_BYTES_A_MILLISECOND = 4 << 20,
    SHORTEST_WAIT_MILLISECONDS = 5,
    LONGEST_WAIT_MILLISECONDS = 1000
};

static struct {
    sem_t wake;
    atomic_bool is_asked;
    atomic_bool must_stop;
    uint64_t threshold; /* 0 once it has been reached */
    pthread_t thread;
    pid_t thread_id;
    bool is_running;
    bool has_ended;
} watcher;

static void ask(int signal_number)
{
    (void)signal_number;
    int before = errno;
    atomic_store(&watcher.is_asked, true);
    sem_post(&watcher.wake);
    errno = before;
}

bool watcher_catch(int signal_number)
{
    struct sigaction action = {.sa_handler = ask, .sa_flags = SA_RESTART | SA_ONSTACK};
    return !sigaction(signal_number, &action, NULL);
}

/* musl has no sem_clockwait, so setting the clock back makes one wait longer. */
static void wait_for_growth(uint64_t bytes)
{
    uint64_t milliseconds = Py_MAX(bytes / FASTEST_BYTES_A_MILLISECOND, SHORTEST_WAIT_MILLISECONDS);
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += (long)Py_MIN(milliseconds, LONGEST_WAIT_MILLISECONDS) * 1000000;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    sem_timedwait(&watcher.wake, &until);
}

static void take_with_gil(void)
{
    PyGILState_STATE state = PyGILState_Ensure();
    series_take();
    PyGILState_Release(state);
}

/* It looks once more after it is told to stop, but not for ever, however many signals come. */
static void *watch(void *unused)
{
    watcher.thread_id = (pid_t)PyThread_get_thread_native_id();
    for (;;) {
        bool is_last = atomic_load(&watcher.must_stop);
        uint64_t resident = watcher.threshold ? jitlamp_heap_resident_bytes() : 0;
        bool is_reached = watcher.threshold && resident >= watcher.threshold;
        if (is_reached)
            watcher.threshold = 0;
        if (atomic_exchange(&watcher.is_asked, false) || is_reached)
            take_with_gil();
        if (is_last)
            return unused;
        if (watcher.threshold)
            wait_for_growth(watcher.threshold - resident);
        else
            sem_wait(&watcher.wake);
    }
}

/* The thread blocks every signal, so that each goes where it would without it. */
static int start(void)
{
    if (watcher.is_running || watcher.has_ended)
        return 0;
    atomic_store(&watcher.must_stop, false);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&watcher.thread, &attributes, watch, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    watcher.is_running = !failure;
    return failure;
}

/* The kernel counts a thread for a moment after it has been joined. */
static void stop(void)
{
    if (!watcher.is_running)
        return;
    watcher.is_running = false;
    atomic_store(&watcher.must_stop, true);
    sem_post(&watcher.wake);
    PyThreadState *own = PyEval_SaveThread();
    pthread_join(watcher.thread, NULL);
    for (int waits = 0; waits < 1000 && !syscall(SYS_tgkill, getpid(), watcher.thread_id, 0);
         waits++)
        poll(NULL, 0, 1);
    PyEval_RestoreThread(own);
}

int watcher_begin(uint64_t threshold)
{
    sem_init(&watcher.wake, 0, 0);
    watcher.threshold = threshold;
    return start();
}

void watcher_end(void)
{
    watcher.has_ended = true;
    stop();
}

/* From 3.12, os.fork warns if the process has a second thread. So ours is away during a fork by
 * the main thread, until os.fork has returned. Any other thread would get the warning anyway. */
static bool is_main_thread(void)
{
    return (pid_t)PyThread_get_thread_native_id() == getpid();
}

void watcher_before_fork(void)
{
    if (is_main_thread())
        stop();
}

static int start_again(void *unused)
{
    (void)unused;
    if (start())
        dprintf(STDERR_FILENO,
                "jitlamp: process %d cannot start a thread, and takes a snapshot only at exit\n",
                getpid());
    return 0;
}

void watcher_after_fork_in_parent(void)
{
    if (is_main_thread() && Py_AddPendingCall(start_again, NULL))
        start_again(NULL);
}

void watcher_after_fork_in_child(void)
{
    watcher.is_running = false;
    atomic_store(&watcher.is_asked, false);
    sem_init(&watcher.wake, 0, 0);
    start_again(NULL);
}
