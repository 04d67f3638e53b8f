/* A host for `trace record -p`. It obeys one line of standard input at a time, and answers each
 * with a line. Between them it is idle, unless it has been told to be busy. */
#include <jitlamp/trace.h>

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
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
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition))

enum {
    BUSY_THREADS = 8
};

static _Noreturn void fail(const char *condition)
{
    fprintf(stderr, "server: not so: %s\n", condition);
    abort();
}

/* An argument is evaluated only while its site is on. */
static bool is_on(void)
{
    bool was_evaluated = false;
    JITLAMP_EVENT(server, probe, "%d", was_evaluated = true);
    return was_evaluated;
}

/* The library's allocator has sites, under a lock that is not recursive. */
static pthread_mutex_t heap_lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

static void *allocate(__attribute__((unused)) void *context, size_t bytes)
{
    REQUIRE(!pthread_mutex_lock(&heap_lock));
    JITLAMP_EVENT(heap, allocate, "%zu", bytes);
    void *block = malloc(bytes);
    pthread_mutex_unlock(&heap_lock);
    return block;
}

static void release(__attribute__((unused)) void *context, void *block)
{
    REQUIRE(!pthread_mutex_lock(&heap_lock));
    JITLAMP_EVENT(heap, release, "");
    free(block);
    pthread_mutex_unlock(&heap_lock);
}

static long tick(long count)
{
    static long ticks;
    for (; count; count--, ticks++) {
        JITLAMP_SPAN(server, request, "%ld", ticks);
        errno = EDOM;
        JITLAMP_EVENT(server, tick, "%ld", ticks);
        REQUIRE(errno == EDOM);
    }
    return ticks;
}

static long use_heap(__attribute__((unused)) long unused)
{
    release(NULL, allocate(NULL, 100));
    return 0;
}

static long probe(__attribute__((unused)) long unused)
{
    return is_on();
}

static long probe_in_child(__attribute__((unused)) long unused)
{
    int status;
    pid_t child = fork();
    if (!child)
        _exit(is_on());
    REQUIRE(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

static atomic_long turns[BUSY_THREADS];

static void take_signal(__attribute__((unused)) int signal)
{
    JITLAMP_SPAN(server, signal, "");
}

/* glibc aborts if a library's fork handlers are removed, as at exit, while another thread forks. */
static pthread_rwlock_t forking = PTHREAD_RWLOCK_INITIALIZER;

static void fork_unless_exiting(void)
{
    pthread_rwlock_rdlock(&forking);
    REQUIRE(!probe_in_child(0));
    pthread_rwlock_unlock(&forking);
}

static void *work(void *counter)
{
    for (atomic_long *turn = counter;; ++*turn) {
        JITLAMP_SPAN(server, turn, "%ld", (long)*turn);
        for (int at = 0; at < 20; at++) {
            JITLAMP_SPAN(server, step, "%s", "a string");
            free(strdup("a block"));
            use_heap(0);
        }
        if (*turn % 500 == 499)
            fork_unless_exiting();
    }
    return NULL;
}

static long be_busy(__attribute__((unused)) long unused)
{
    pthread_t thread;
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = take_signal, .sa_flags = SA_RESTART},
              NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    for (size_t at = 0; at < BUSY_THREADS; at++)
        REQUIRE(!pthread_create(&thread, NULL, work, &turns[at]));
    return 0;
}

/* Returns once every busy thread has made a whole turn. */
static long await_turns(__attribute__((unused)) long unused)
{
    long before[BUSY_THREADS];
    for (size_t at = 0; at < BUSY_THREADS; at++)
        before[at] = turns[at];
    for (size_t at = 0; at < BUSY_THREADS; at++)
        while (turns[at] < before[at] + 2)
            usleep(200);
    return 0;
}

static jitlamp_site *add_site(const char *name, void *byte, jitlamp_switch_kind kind)
{
    jitlamp_site *site;
    jitlamp_site_info info = {sizeof info, "jit", name, .format = "%ld"};
    REQUIRE(!jitlamp_trace_add_site(&info, byte, kind, &site, NULL));
    return site;
}

static long make_flag_site(long argument)
{
    static uint8_t flag;
    static jitlamp_site *site;
    site = site ? site : add_site("flag", &flag, JITLAMP_SWITCH_FLAG);
    if (argument && __atomic_load_n(&flag, __ATOMIC_RELAXED))
        jitlamp_trace_emit(site, &(uint64_t){argument}, NULL);
    return flag;
}

/* x86-64: a function that returns whether its switch is on. Shared code cannot be patched. */
static long run_code_site(long is_shared)
{
    static const uint8_t bytes[] = {0xa9, 3, 0, 0, 0, 0x31, 0xc0, 0xc3, 0xb8, 1, 0, 0, 0, 0xc3};
    static uint8_t *code;
    static jitlamp_site *site;
    if (!site) {
        code = mmap(NULL, sizeof bytes, PROT_READ | PROT_WRITE,
                    (is_shared ? MAP_SHARED : MAP_PRIVATE) | MAP_ANONYMOUS, -1, 0);
        REQUIRE(!mprotect(memcpy(code, bytes, sizeof bytes), sizeof bytes, PROT_READ | PROT_EXEC));
        site = add_site("code", code, JITLAMP_SWITCH_CODE);
    }
    int is_switched = ((int (*)(void))(uintptr_t)code)();
    if (is_switched)
        jitlamp_trace_emit(site, &(uint64_t){7}, NULL);
    return is_switched;
}

static const char *plugin_path;

static long run_plugin(long turn)
{
    void *plugin = dlopen(plugin_path, RTLD_NOW);
    REQUIRE(plugin);
    ((void (*)(int))dlsym(plugin, "plugin_run"))((int)labs(turn));
    return turn < 0 ? dlclose(plugin) : 0;
}

static long trace_on_its_own(long should_start)
{
    if (!should_start) {
        jitlamp_trace_stop();
        return 0;
    }
    jitlamp_trace_options options = {.size = sizeof options, .rings_path = "own.trace"};
    REQUIRE(!jitlamp_trace_start(&options, NULL));
    return jitlamp_trace_select("server:request", JITLAMP_TRACE_RECORD, NULL);
}

static size_t take_stack(uintptr_t *addresses, size_t capacity)
{
    return (size_t)backtrace((void **)addresses, (int)capacity);
}

static long offer_stacks(__attribute__((unused)) long unused)
{
    take_stack(&(uintptr_t){0}, 1); /* the first call loads libgcc */
    jitlamp_trace_set_stack_callback(take_stack);
    return 0;
}

static long forbid_call(long number)
{
    struct sock_filter filter[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)number, 0, 1),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter});
}

static long be_undumpable(__attribute__((unused)) long unused)
{
    return prctl(PR_SET_DUMPABLE, 0);
}

static long close_all(__attribute__((unused)) long unused)
{
    closefrom(STDERR_FILENO + 1);
    return 0;
}

static long crash(long ticks)
{
    JITLAMP_SPAN(server, doomed, "");
    tick(ticks);
    return raise(SIGKILL);
}

/* The span stays open until the next line, which it swallows. */
static long linger(__attribute__((unused)) long unused)
{
    JITLAMP_SPAN(server, linger, "");
    puts("0");
    while (getchar() != '\n' && !feof(stdin))
        continue;
    return 0;
}

static const struct {
    const char *name;
    long (*run)(long argument);
} orders[] = {{"tick", tick},           {"heap", use_heap},
              {"probe", probe},         {"fork", probe_in_child},
              {"busy", be_busy},        {"turns", await_turns},
              {"flag", make_flag_site}, {"code", run_code_site},
              {"plugin", run_plugin},   {"own", trace_on_its_own},
              {"forbid", forbid_call},  {"undumpable", be_undumpable},
              {"close", close_all},     {"crash", crash},
              {"linger", linger},       {"stacks", offer_stacks}};

int main(int argc, char **argv)
{
    plugin_path = argc > 1 ? argv[1] : NULL;
    setlinebuf(stdout);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    jitlamp_set_allocator(&(jitlamp_allocator){sizeof(jitlamp_allocator), allocate, release, NULL},
                          NULL);
    if (!getenv("SERVER_WITHOUT_CALL"))
        jitlamp_trace_start_from_env();
    for (char line[80]; fgets(line, sizeof line, stdin);) {
        size_t length = strcspn(line, " \n"), at = 0;
        while (strncmp(orders[at].name, line, length) != 0)
            REQUIRE(++at < sizeof orders / sizeof *orders);
        printf("%ld\n", orders[at].run(strtol(line + length, NULL, 10)));
    }
    return pthread_rwlock_wrlock(&forking);
}
