/* A program that hangs: two of its threads take the same two locks in opposite orders. It does not
 * use jitlamp. Run it, and then `jitlamp stack PID`. */
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    TELLER_COUNT = 16
};

static pthread_mutex_t accounts_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
/* It makes the rare order of events a certain one. */
static pthread_barrier_t both_have_one_lock;

static void *transfer(void *unused)
{
    pthread_mutex_lock(&accounts_lock);
    pthread_barrier_wait(&both_have_one_lock);
    pthread_mutex_lock(&ledger_lock);
    return unused;
}

static void *audit(void *unused)
{
    pthread_mutex_lock(&ledger_lock);
    pthread_barrier_wait(&both_have_one_lock);
    pthread_mutex_lock(&accounts_lock);
    return unused;
}

static void *wait_for_customers(void *unused)
{
    pause();
    return unused;
}

static pthread_t start(const char *name, void *(*work)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, NULL))
        _exit(1);
    pthread_setname_np(thread, name);
    return thread;
}

int main(void)
{
    /* Where Yama is on, as on Ubuntu, only a process's ancestors could otherwise look at it. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pthread_barrier_init(&both_have_one_lock, NULL, 2);
    for (int at = 0; at < TELLER_COUNT; at++)
        start("teller", wait_for_customers);
    start("audit", audit);
    pthread_t last = start("transfer", transfer);
    printf("Process %d is open for business.\n", getpid());
    fflush(stdout);
    return pthread_join(last, NULL);
}
