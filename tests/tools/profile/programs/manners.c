/* Programs that can tell when a tracer disturbs them. Each exits with 0 unless it does. */
#include "spin.h"

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WAIT_MILLISECONDS = 150,
    WAIT_KINDS = 5,
    /* A wait that was woken at each tick would have hundreds. */
    MOST_SLEEPS = 20,
    ARGUMENT_COUNT = 5000,
    HELPER_STACK = 64 << 10
};

static void expect(int is_so, const char *what)
{
    if (!is_so) {
        fprintf(stderr, "%s: %s\n", what, strerror(errno));
        _exit(1);
    }
}

static long wait_once(intptr_t kind, int events)
{
    struct timespec time = {0, (long)WAIT_MILLISECONDS * MILLISECOND};
    if (kind == 0)
        return epoll_wait(events, &(struct epoll_event){0}, 1, WAIT_MILLISECONDS);
    if (kind == 1)
        return poll(NULL, 0, WAIT_MILLISECONDS);
    if (kind == 2)
        return pselect(0, NULL, NULL, NULL, &time, NULL);
    if (kind == 3)
        return nanosleep(&time, NULL);
    return syscall(SYS_futex, &(int){0}, FUTEX_WAIT, 0, &time) != -1 || errno != ETIMEDOUT;
}

static long count_sleeps(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static void *wait_and_work(void *kind)
{
    int events = epoll_create1(0);
    for (int round = 0; round < 4; round++) {
        spin_for((int64_t)3 * MILLISECOND);
        long before = count_sleeps();
        expect(!wait_once((intptr_t)kind, events), "a wait did not time out");
        expect(count_sleeps() - before < MOST_SLEEPS, "a wait was woken again and again");
    }
    return NULL;
}

static void timers(void)
{
    pthread_t threads[WAIT_KINDS];
    for (intptr_t kind = 0; kind < WAIT_KINDS; kind++)
        pthread_create(&threads[kind], NULL, wait_and_work, (void *)kind);
    for (int kind = 0; kind < WAIT_KINDS; kind++)
        pthread_join(threads[kind], NULL);
}

/* Many arguments keep a child for long in the part of exec in which it can still be seized. */
static void run_privileged(char *path)
{
    static char *arguments[ARGUMENT_COUNT + 1] = {"manners", "privileged"};
    for (int at = 2; at < ARGUMENT_COUNT; at++)
        arguments[at] = path;
    for (int round = 0; round < 100; round++) {
        int status;
        if (!fork())
            _exit(execve(path, arguments, (char *[]){"WORD=kept", NULL}));
        expect(wait(&status) > 0 && !status, "a setuid child failed");
    }
}

static void be_privileged(int count, char **words)
{
    struct stat file;
    const char *word = getenv("WORD");
    expect(count == ARGUMENT_COUNT && word && !strcmp(word, "kept"), "it lost its arguments");
    expect(!stat(words[count - 1], &file) && geteuid() == file.st_uid, "it has no privileges");
}

static atomic_int has_helper_ended;

/* It shares its parent's thread-local storage, as LeakSanitizer's does. The first attach may meet a
 * stop that began before this process did. */
static int trace_parent(void *unused)
{
    (void)unused;
    pid_t parent = getppid();
    int failures = 0;
    for (int attaches = 0; attaches < 200;) {
        if (ptrace(PTRACE_SEIZE, parent, NULL, NULL)) {
            failures += attaches > 0;
            continue;
        }
        attaches++;
        ptrace(PTRACE_INTERRUPT, parent, NULL, NULL);
        waitpid(parent, NULL, __WALL);
        ptrace(PTRACE_DETACH, parent, NULL, NULL);
        spin(100000);
    }
    has_helper_ended = 1;
    return failures != 0;
}

static void be_traced_by_helper(void)
{
    static _Alignas(16) char stack[HELPER_STACK];
    int status;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pid_t helper = clone(trace_parent, stack + sizeof stack, CLONE_VM | CLONE_UNTRACED, NULL);
    while (helper > 0 && !has_helper_ended)
        sched_yield();
    expect(waitpid(helper, &status, __WALL) == helper && !status, "its helper could not attach");
}

int main(int count, char **words)
{
    const char *mode = count > 1 ? words[1] : "";
    if (!strcmp(mode, "timers"))
        timers();
    else if (!strcmp(mode, "setuid"))
        run_privileged(words[2]);
    else if (!strcmp(mode, "privileged"))
        be_privileged(count, words);
    else if (!strcmp(mode, "helper"))
        be_traced_by_helper();
    else
        return 2;
    return 0;
}
