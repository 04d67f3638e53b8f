/* Usage: host SCENE [NUMBER [ARGUMENT]]. Each scene is something that hosts do to a tracer. */
#include <jitlamp/trace.h>

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(99)))

static long number;
static const char *argument;
static atomic_bool is_over;

static void tick(long count)
{
    JITLAMP_EVENT(host, tick, "%ld", count);
}

static void ticks(void)
{
    for (long count = 0; count < number; count++) {
        errno = EDOM;
        tick(count);
        REQUIRE(errno == EDOM);
    }
}

static void nested(long count)
{
    JITLAMP_SPAN(host, outer, "%ld", count);
    JITLAMP_SPAN_AT(host, inner, 2, "deep", "%s", argument);
    tick(count);
}

static void spans(void)
{
    for (long count = 0; count < number; count++)
        nested(count);
}

static void *run_spans(__attribute__((unused)) void *nothing)
{
    pthread_setname_np(pthread_self(), "work\"er");
    spans();
    return NULL;
}

static void run_together(void *(*function)(void *), long count)
{
    pthread_t threads[3];
    for (long at = 0; at < count; at++)
        REQUIRE(!pthread_create(&threads[at], NULL, function, (void *)at));
    for (long at = 0; at < count; at++)
        pthread_join(threads[at], NULL);
}

static void threads(void)
{
    run_together(run_spans, 3);
}

static void *leave_thread(__attribute__((unused)) void *nothing)
{
    JITLAMP_SPAN(host, thread, "");
    pthread_exit(NULL);
}

static void churn(void)
{
    for (long count = 0; count < number; count++)
        run_together(leave_thread, 1);
}

/* Keeps each thread's count of finished events in a file, for whoever kills it. */
static void *count_for_ever(void *index)
{
    volatile long *counts = mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, open(argument, O_RDWR), 0);
    REQUIRE(counts != MAP_FAILED);
    for (long count = 0;; counts[(long)index] = ++count)
        JITLAMP_EVENT(host, counted, "%ld %ld", (long)index, count);
    return NULL;
}

static void for_ever(void)
{
    run_together(count_for_ever, 2);
}

static JITLAMP_CLONED_SPAN(host, cloned, long, cloned, (long count), (count), "%ld", count)
{
    nested(count);
    return count;
}

static void *switch_or_run(void *index)
{
    static const char *const selections[] = {"*", "", "host:outer,host:tick", "!host:outer"};
    for (long count = 0; index && !is_over; count++)
        REQUIRE(cloned(count) == count);
    for (long count = 0; !index && count < number; count++)
        REQUIRE(!jitlamp_trace_select(selections[count % 4], JITLAMP_TRACE_RECORD, NULL));
    is_over = true;
    return NULL;
}

static void switching(void)
{
    run_together(switch_or_run, 3);
}

static volatile long signal_count;
static sigjmp_buf landing;
static volatile bool jumps_out;

static void on_signal(__attribute__((unused)) int signal)
{
    if (is_over)
        return;
    JITLAMP_SPAN(host, handler, "%ld", signal_count);
    is_over = ++signal_count == number;
    if (jumps_out)
        siglongjmp(landing, 1);
}

static void signals(void)
{
    char stack[1 << 16];
    static long count;
    REQUIRE(!sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL));
    jumps_out = !strcmp(argument, "jump");
    sigaction(SIGALRM,
              &(struct sigaction){.sa_handler = on_signal,
                                  .sa_flags = strcmp(argument, "alternate") ? 0 : SA_ONSTACK},
              NULL);
    if (!sigsetjmp(landing, 1))
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
    while (!is_over)
        nested(count++);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    printf("%ld\n", count);
}

static void *run_until_over(__attribute__((unused)) void *nothing)
{
    while (!is_over)
        JITLAMP_EVENT(host, background, "");
    return NULL;
}

static void forks(void)
{
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, NULL, run_until_over, NULL));
    for (long count = 0; count < number; count++) {
        JITLAMP_SPAN(host, fork, "%ld", count);
        int status;
        if (!fork()) {
            nested(count);
            return;
        }
        REQUIRE(wait(&status) > 0 && !status);
    }
    is_over = true;
    pthread_join(thread, NULL);
}

static void plugins(void)
{
    for (int turn = 0; turn < number; turn++) {
        void *plugin = dlopen(argument, RTLD_NOW);
        REQUIRE(plugin);
        ((void (*)(int))dlsym(plugin, "plugin_run"))(turn);
        REQUIRE(!dlclose(plugin) && !dlopen(argument, RTLD_NOW | RTLD_NOLOAD));
        REQUIRE(!jitlamp_trace_select(turn % 2 ? "plugin" : "", JITLAMP_TRACE_RECORD, NULL));
    }
}

static void linger(void)
{
    REQUIRE(dlopen(argument, RTLD_NOW));
}

static pthread_mutex_t pool = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_forking;

static void lock_pool(void)
{
    is_forking = true;
    pthread_mutex_lock(&pool);
}

static void unlock_pool(void)
{
    pthread_mutex_unlock(&pool);
}

/* Before jitlamp's, as another library's would be. */
static void guard_pool(void)
{
    pthread_atfork(lock_pool, unlock_pool, unlock_pool);
}
__attribute__((section(".preinit_array"), used)) static void (*early)(void) = guard_pool;

static void *fork_or_hold_pool(void *index)
{
    if (index) {
        pthread_mutex_lock(&pool);
        is_over = true;
        while (!is_forking)
            continue;
        ticks();
        unlock_pool();
        return NULL;
    }
    while (!is_over)
        continue;
    if (!fork())
        _exit(0);
    return NULL;
}

static void fork_under_lock(void)
{
    run_together(fork_or_hold_pool, 2);
}

static void suspend_in_span(void)
{
    JITLAMP_SPAN(host, fiber, "");
    setcontext((ucontext_t *)argument);
}

static void *drop_fiber(void *stack)
{
    ucontext_t back, fiber;
    argument = (const char *)&back;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = 1 << 20};
    makecontext(&fiber, suspend_in_span, 0);
    swapcontext(&back, &fiber);
    argument = NULL;
    munmap(stack, 1 << 20);
    ticks();
    return NULL;
}

/* The thread's stack and the fiber's are one mapping. */
static void fiber(void)
{
    char *stacks = mmap(NULL, 3 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_t thread;
    pthread_attr_t attributes;
    munmap(stacks, 1 << 20);
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stacks + (2 << 20), 1 << 20);
    REQUIRE(!pthread_create(&thread, &attributes, drop_fiber, stacks + (1 << 20)));
    pthread_join(thread, NULL);
}

static void empty_file(void)
{
    ticks();
    REQUIRE(!truncate(argument, 0));
    ticks();
}

static void leave_at_once(void)
{
    ticks();
    _exit(0);
}

/* As a daemon does. Its own file then has the trace's descriptor. */
static void daemonize(void)
{
    for (int descriptor = 3; descriptor < 64; descriptor++)
        close(descriptor);
    REQUIRE(open(argument, O_RDWR | O_CREAT, 0600) == 3);
    ticks();
}

static void on_crash(__attribute__((unused)) int signal)
{
    _exit(jitlamp_trace_snap(argument, NULL)); /* NOLINT(bugprone-signal-handler): it is safe */
}

static void crash(void)
{
    JITLAMP_SPAN(host, doomed, "");
    ticks();
    signal(SIGSEGV, on_crash);
    raise(SIGSEGV);
}

static void recurse(void) /* NOLINT(misc-no-recursion) */
{
    JITLAMP_SPAN(host, recursion, "");
    if (--number)
        recurse();
}

/* As SELinux or MemoryDenyWriteExecute does. */
static void forbid_writable_code(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    REQUIRE(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
            !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                   &(struct sock_fprog){sizeof filter / sizeof *filter, filter}));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {
        {"ticks", ticks},      {"spans", spans},           {"threads", threads},
        {"churn", churn},      {"for_ever", for_ever},     {"switching", switching},
        {"signals", signals},  {"forks", forks},           {"plugins", plugins},
        {"daemon", daemonize}, {"crash", crash},           {"recurse", recurse},
        {"forbidden", ticks},  {"linger", linger},         {"fork_under_lock", fork_under_lock},
        {"fiber", fiber},      {"empty_file", empty_file}, {"leave_at_once", leave_at_once}};
    REQUIRE(argc > 1);
    number = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    argument = argc > 3 ? argv[3] : "text";
    if (!strcmp(argv[1], "forbidden"))
        forbid_writable_code();
    if (jitlamp_trace_start_from_env())
        return 3;
    size_t at = 0;
    while (strcmp(argv[1], scenes[at].name) != 0)
        REQUIRE(++at < sizeof scenes / sizeof *scenes);
    scenes[at].run();
    return 0;
}
