#include "tools/process/live/tracer.h"

#include "tools/process/live/tracee.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BILLION = 1000000000,
    POLL_NANOSECONDS = 20000
};

typedef struct job {
    tracer_work *work;
    void *context;
} job;

/* Unlike fork, it runs no handlers. The child's end sends no SIGCHLD, and a plain wait does not see
 * it. */
static pid_t fork_quietly(void)
{
    return (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
}

static int wait_for(pid_t child)
{
    int status = 0;
    while (waitpid(child, &status, __WALL) < 0 && errno == EINTR)
        continue;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

void close_all_but(int kept)
{
    for (int descriptor = 0; descriptor < kept; descriptor++)
        close(descriptor);
    if (syscall(SYS_close_range, kept + 1, ~0u, 0))
        for (long descriptor = sysconf(_SC_OPEN_MAX); --descriptor > kept;)
            close((int)descriptor);
}

/* Only a tracer that is a process uses it. */
static volatile struct {
    thread_reaper *reap;
    const void *context;
} seizing;

/* An exec waits until the other threads are reaped, and PTRACE_SEIZE waits until the exec is over.
 * So a tracer that holds one thread while it seizes another must be able to reap meanwhile. */
static void reap_during_seize(int signal)
{
    (void)signal;
    int saved = errno;
    seizing.reap(seizing.context);
    errno = saved;
}

tracer tracer_become(int kept)
{
    setsid();
    prctl(PR_SET_NAME, TRACER_NAME);
    close_all_but(kept);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = reap_during_seize}, NULL);
    return (tracer){true, -1};
}

static _Noreturn void be_tracer(const job *job, int caller)
{
    job->work(&(tracer){true, caller}, job->context);
    _exit(0);
}

/* This process stands between the caller and the tracer, so that the caller always has a child to
 * reap at once. If the tracer stays on, init inherits it. */
static _Noreturn void be_parent_of_tracer(const job *job, int kept)
{
    tracer_become(kept);
    int ends[2];
    pid_t child = chdir("/") || pipe(ends) ? -1 : fork_quietly();
    if (child < 0)
        _exit(errno);
    if (!child)
        be_tracer(job, ends[1]);
    close(ends[1]);
    char is_staying;
    if (read(ends[0], &is_staying, 1) != 1)
        wait_for(child);
    _exit(0);
}

static sigset_t block_signals(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    return before;
}

int tracer_run_in_process(tracer_work *work, void *context, int kept)
{
    sigset_t before = block_signals();
    pid_t child = fork_quietly();
    if (!child)
        be_parent_of_tracer(&(job){work, context}, kept);
    int failure = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return child < 0 ? failure : wait_for(child);
}

static void *be_thread(void *context)
{
    const job *job = context;
    prctl(PR_SET_NAME, TRACER_NAME);
    job->work(&(tracer){false, -1}, job->context);
    return NULL;
}

int tracer_run_in_thread(tracer_work *work, void *context)
{
    job job = {work, context};
    pthread_t thread;
    sigset_t before = block_signals();
    int failure = pthread_create(&thread, NULL, be_thread, &job);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure ? failure : pthread_join(thread, NULL);
}

void tracer_dismiss_caller(tracer *tracer)
{
    if (tracer->caller >= 0 && write(tracer->caller, "", 1) == 1)
        tracer->caller = -1;
}

static sigset_t child_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    return set;
}

int tracer_interrupt(const tracer *tracer, task task, thread_reaper *reap, const void *context)
{
    if (!tracer->is_process)
        return tracee_interrupt(task);
    seizing.reap = reap;
    seizing.context = context;
    sigset_t set = child_signal();
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    int failure = tracee_interrupt(task);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return failure;
}

/* A thread has to poll, as it must not take a SIGCHLD that the caller is waiting for. */
void tracer_wait(const tracer *tracer, int64_t nanoseconds)
{
    sigset_t set = child_signal();
    if (tracer->is_process)
        sigtimedwait(&set, NULL, &(struct timespec){nanoseconds / BILLION, nanoseconds % BILLION});
    else
        nanosleep(&(struct timespec){0, POLL_NANOSECONDS}, NULL);
}
