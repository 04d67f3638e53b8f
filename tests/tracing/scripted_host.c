/* A host that does what each line of its input says, and answers when that is done. So a test can
 * do things to its files between any two steps. */
#include <jitlamp/trace.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(99)))

enum {
    MOST_THREADS = 10000,
    MOST_CALLS = 100,
    CHILDREN_AT_ONCE = 8
};

static char **program;
static long number, next_tick;
static const char *argument;

__attribute__((noinline)) static void inner(long count)
{
    JITLAMP_SPAN(host, inner, "%ld", count);
}

/* Four events. */
static void *serve(void *count)
{
    JITLAMP_SPAN(host, request, "%ld", (long)count);
    inner((long)count);
    return NULL;
}

static void tick(void)
{
    for (long count = 0; count < number; count++, next_tick++)
        JITLAMP_EVENT(host, tick, "%ld", next_tick);
}

static void *tick_for_ever(__attribute__((unused)) void *nothing)
{
    for (long count = 0;; count++)
        JITLAMP_EVENT(host, spin, "%ld", count);
    return NULL;
}

static void spin(void)
{
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, NULL, tick_for_ever, NULL));
}

/* It spins, so that its system calls are the same in each run. */
static void churn(void)
{
    for (long count = 0; count < number; count++) {
        pthread_t thread;
        REQUIRE(!pthread_create(&thread, NULL, serve, (void *)count));
        while (!strcmp(argument, "spin") ? pthread_tryjoin_np(thread, NULL)
                                         : pthread_join(thread, NULL))
            continue;
    }
}

static pthread_barrier_t barrier;

static void *serve_and_wait(void *count)
{
    serve(count);
    pthread_barrier_wait(&barrier);
    return NULL;
}

static void crowd(void)
{
    static pthread_t threads[MOST_THREADS];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    pthread_barrier_init(&barrier, NULL, (unsigned)number + 1);
    for (long at = 0; at < number; at++)
        REQUIRE(!pthread_create(&threads[at], &attributes, serve_and_wait, (void *)at));
    pthread_barrier_wait(&barrier);
    for (long at = 0; at < number; at++)
        pthread_join(threads[at], NULL);
}

static _Noreturn void end_child(void)
{
    if (!strcmp(argument, "exec"))
        execl("/bin/true", "true", NULL);
    if (!strcmp(argument, "kill"))
        raise(SIGKILL);
    if (!strcmp(argument, "exit"))
        exit(0);
    _exit(0);
}

static void fork_children(void)
{
    for (long count = 0; count < number; count++) {
        if (!fork()) {
            serve((void *)count);
            for (long more = 0; !strcmp(argument, "busy") && more < 500 * (count % 7); more++)
                serve((void *)count);
            end_child();
        }
        if (count >= CHILDREN_AT_ONCE)
            wait(NULL);
    }
    while (wait(NULL) > 0)
        continue;
}

/* The child takes over, and the parent exits normally. */
static void detach(void)
{
    if (fork())
        exit(0);
}

static void close_descriptors(void)
{
    for (int descriptor = 3; descriptor < 64; descriptor++)
        close(descriptor);
}

/* Anyone but root needs a namespace for it. */
static void change_root(void)
{
    REQUIRE((!geteuid() || !unshare(CLONE_NEWUSER)) && !chroot(argument) && !chdir("/"));
}

/* It is for a directory that has lost its permissions, which would not stop root. */
static void drop_privileges(void)
{
    REQUIRE(geteuid() || !setuid(65534));
}

static void quit(void)
{
    _exit(0);
}

static void run_again(void)
{
    execv(program[0], program);
}

static void load_and_unload(void)
{
    void *plugin = dlopen(argument, RTLD_NOW);
    REQUIRE(plugin);
    ((void (*)(int))dlsym(plugin, "plugin_run"))(0);
    REQUIRE(!dlclose(plugin));
}

static void snap(void)
{
    REQUIRE(!jitlamp_trace_snap(argument, NULL));
}

/* Any system call but those whose numbers are in the text kills the process. */
static void allow_only(const char *text)
{
    struct sock_filter filter[2 * MOST_CALLS + 2] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short count = 1;
    for (char *end; *text && count < 2 * MOST_CALLS; text = end + (*end == ',')) {
        uint32_t call = (uint32_t)strtoul(text, &end, 10);
        filter[count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1);
        filter[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    }
    filter[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
    REQUIRE(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
            !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){count, filter}));
}

static void confine(void)
{
    allow_only(argument);
}

/* By single bytes, so that the rest is still there after a fork or an exec. */
static bool read_line(char *line, size_t size)
{
    size_t length = 0;
    while (length < size - 1 && read(STDIN_FILENO, line + length, 1) == 1 && line[length] != '\n')
        length++;
    line[length] = 0;
    return length;
}

/* A line is STEP NUMBER ARGUMENT. The program's one argument is a filter for its start. */
int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } steps[] = {{"tick", tick},
                 {"spin", spin},
                 {"churn", churn},
                 {"crowd", crowd},
                 {"fork", fork_children},
                 {"detach", detach},
                 {"exec", run_again},
                 {"close", close_descriptors},
                 {"snap", snap},
                 {"plugin", load_and_unload},
                 {"confine", confine},
                 {"chroot", change_root},
                 {"drop", drop_privileges},
                 {"quit", quit},
                 {"stop", jitlamp_trace_stop}};
    program = argv;
    if (argc > 1)
        allow_only(argv[1]);
    if (jitlamp_trace_start_from_env())
        return 3;
    for (char line[4096], *rest;
         dprintf(STDOUT_FILENO, "%d\n", getpid()), read_line(line, sizeof line);) {
        size_t at = 0, length = strcspn(line, " ");
        while (strncmp(line, steps[at].name, length) != 0)
            REQUIRE(++at < sizeof steps / sizeof *steps);
        number = strtol(line + length, &rest, 10);
        argument = rest + (*rest == ' ');
        steps[at].run();
    }
    return 0;
}
