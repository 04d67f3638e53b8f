/* Writing from a forked child. Its result comes back in shared memory and not by its exit status,
 * which a host that reaps its own children would take. The child names the file, so a snapshot
 * survives a host that is killed for the very leak that it shows. */
#include "base/memory.h"
#include "base/status.h"
#include "runtime/heap/job.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Whichever process leaves WORKING first decides: a cancelled child never names the file. */
enum {
    WORKING,
    CANCELLED,
    FINISHING,
    FINISHED
};

typedef struct child_outcome {
    atomic_int stage;
    jitlamp_error error;
} child_outcome;

struct jitlamp_heap_child {
    pid_t pid;
    child_outcome *outcome;
    snapshot_job job;
};

static bool leave_working(child_outcome *outcome, int stage)
{
    return atomic_compare_exchange_strong(&outcome->stage, &(int){WORKING}, stage);
}

static _Noreturn void be_the_child(snapshot_job *job, child_outcome *outcome)
{
    jitlamp_status status = job_run(job, &outcome->error);
    if (leave_working(outcome, FINISHING)) {
        if (!status)
            status = job_commit(job, &outcome->error);
        draft_close(&job->draft);
        atomic_store(&outcome->stage, FINISHED);
    }
    _exit(status != JITLAMP_OK);
}

static jitlamp_status fail_to_start(int number, jitlamp_error *error)
{
    errno = number;
    return FAIL(error, JITLAMP_ERROR_SYSTEM, "cannot fork for the snapshot: %m");
}

/* The child keeps signals blocked: the host's handlers would act there as if it were the host. */
static jitlamp_status start(jitlamp_heap_child *child, jitlamp_error *error)
{
    child_outcome *outcome =
        mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (outcome == MAP_FAILED)
        return fail_to_start(errno, error);
    child->outcome = outcome;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    child->pid = fork();
    if (child->pid == 0)
        be_the_child(&child->job, outcome);
    int failure = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    draft_hand_over(&child->job.draft);
    return child->pid < 0 ? fail_to_start(failure, error) : JITLAMP_OK;
}

static void destroy(jitlamp_heap_child *child)
{
    draft_close(&child->job.draft);
    if (child->outcome)
        munmap(child->outcome, sizeof *child->outcome);
    memory_release(child);
}

jitlamp_status jitlamp_heap_fork(const jitlamp_heap_options *options, jitlamp_heap_child **child,
                                 jitlamp_error *error)
{
    if (!child)
        return FAIL(error, JITLAMP_ERROR_INVALID, "there is nowhere to put the child's handle");
    jitlamp_heap_child *made = memory_allocate(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error);
    made->outcome = NULL;
    jitlamp_status status = job_open(&made->job, options, error);
    if (!status) {
        made->job.options.flags &= ~(uint64_t)JITLAMP_HEAP_LEND_WORD;
        status = start(made, error);
    }
    if (status)
        destroy(made);
    else
        *child = made;
    return status;
}

/* False while the child runs. `ending` is left alone if the host has reaped it. */
static bool reap(const jitlamp_heap_child *child, int flags, int *ending)
{
    pid_t found;
    do
        found = waitpid(child->pid, ending, flags);
    while (found < 0 && errno == EINTR);
    return found != 0;
}

static jitlamp_status result_of(child_outcome *outcome, int ending, jitlamp_error *error)
{
    int stage = atomic_load(&outcome->stage);
    if (stage == CANCELLED)
        return FAIL(error, JITLAMP_ERROR_CANCELLED, "the snapshot was cancelled");
    if (stage != FINISHED && WIFSIGNALED(ending))
        return FAIL(error, JITLAMP_ERROR_SYSTEM, "the snapshot's child was killed by signal %d",
                    WTERMSIG(ending));
    if (stage != FINISHED)
        return FAIL(error, JITLAMP_ERROR_SYSTEM, "the snapshot's child ended before it was done");
    if (outcome->error.status && error)
        *error = outcome->error;
    return outcome->error.status;
}

jitlamp_status jitlamp_heap_wait(jitlamp_heap_child *child, jitlamp_heap_wait_kind how,
                                 jitlamp_error *error)
{
    if (!child || (unsigned)how > JITLAMP_HEAP_CANCEL)
        return FAIL(error, JITLAMP_ERROR_INVALID, "%s",
                    child ? "that is no way of waiting" : "the child is NULL");
    int ending = 0;
    if (!reap(child, WNOHANG, &ending)) {
        if (how == JITLAMP_HEAP_POLL)
            return FAIL(error, JITLAMP_ERROR_BUSY, "the snapshot is still being written");
        if (how == JITLAMP_HEAP_CANCEL && leave_working(child->outcome, CANCELLED))
            kill(child->pid, SIGKILL);
        reap(child, 0, &ending);
    }
    if (atomic_load(&child->outcome->stage) == FINISHED)
        draft_disown(&child->job.draft);
    jitlamp_status status = result_of(child->outcome, ending, error);
    destroy(child);
    return status;
}
