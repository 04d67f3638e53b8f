/* A program that looks at processes through the library, and checks that this leaves it as it was.
 * Usage: stack_caller MODE PID TIMES. It prints the last look as JSON.
 *
 *   look     looks at PID; 0 stands for a child of its own, and -1 for itself
 *   insist   the same, and stops the threads that wait for a futex or a file lock too
 *   thread   the same, where no process can be forked
 *   reaper   as `thread` and `insist`, with a handler that waits for any child
 *   plain     stops each thread and lets it go, as a debugger does, and repairs nothing */
#include "tools/process/live/live.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t child_signals;

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    printf("failed: %s\n", what);
    exit(1);
}

static void count_signal(int signal)
{
    (void)signal;
    child_signals++;
}

static void reap(int signal)
{
    (void)signal;
    int saved = errno;
    while (waitpid(-1, NULL, WNOHANG | __WALL) > 0)
        continue;
    errno = saved;
}

static void handle_children(void (*handler)(int))
{
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = handler}, NULL);
}

/* Threads are made by clone3, or by clone with flags. */
static void forbid_forks(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOMEM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    require(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
                !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter),
            "a filter");
}

static void stop_plainly(pid_t id)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", id);
    DIR *folder = opendir(path);
    for (const struct dirent *found; folder && (found = readdir(folder));) {
        pid_t thread = (pid_t)strtol(found->d_name, NULL, 10);
        int status;
        if (!thread || ptrace(PTRACE_SEIZE, thread, NULL, NULL))
            continue;
        ptrace(PTRACE_INTERRUPT, thread, NULL, NULL);
        waitpid(thread, &status, __WALL);
        ptrace(PTRACE_DETACH, thread, NULL, NULL);
    }
    if (folder)
        closedir(folder);
}

static void print_process(const process *process)
{
    static const char *const captures[] = {"stopped", "unstopped", "worker", "unread"};
    printf("{\"id\": %u, \"own_id\": %u, \"user\": %u, \"start_time\": %" PRId64 ", \"threads\": [",
           process->id, process->own_id, process->user, process->start_time);
    for (size_t at = 0; at < process->threads.count; at++) {
        const thread *thread = &process->threads.items[at];
        uint64_t copied = 0;
        for (size_t copy = 0; copy < thread->copy_count; copy++)
            copied += thread->copies[copy].end - thread->copies[copy].start;
        printf("%s{\"id\": %u, \"own_id\": %u, \"name\": \"%s\", \"capture\": \"%s\", \"reason\": "
               "\"%s\", \"thread_pointer\": %" PRIu64 ", \"copied\": %" PRIu64 ", \"call\": [",
               at ? ", " : "", thread->id, thread->own_id, thread->name, captures[thread->capture],
               thread->reason ? thread->reason : "", thread->thread_pointer, copied);
        if (thread->call.is_known)
            printf("%" PRIu64, thread->call.number);
        for (size_t argument = 0; thread->call.is_known && argument < 6; argument++)
            printf(", %" PRIu64, thread->call.arguments[argument]);
        printf("]}");
    }
    puts("]}");
}

static int count_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    require(folder, "the list of descriptors");
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static map all_threads;

static void list_threads(pid_t id)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", id);
    DIR *folder = opendir(path);
    require(folder, "the list of threads");
    for (const struct dirent *found; (found = readdir(folder));)
        require(map_put(&all_threads, strtoul(found->d_name, NULL, 10), 1), "memory");
    closedir(folder);
}

static void look(pid_t id, long times, void (*handler)(int))
{
    handle_children(handler);
    int descriptors = count_descriptors();
    while (times--) {
        process process;
        jitlamp_error error;
        require(!live_open(&process, (uint32_t)id, NULL, &error) &&
                    !live_capture(&process, NULL, &all_threads, &error),
                error.message);
        if (!times)
            print_process(&process);
        process_close(&process);
    }
    sigset_t blocked;
    struct sigaction action;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    sigaction(SIGCHLD, NULL, &action);
    require(!sigismember(&blocked, SIGCHLD) && action.sa_handler == handler, "same signals");
    require(count_descriptors() == descriptors, "same descriptors");
}

/* It exits with `status` once `gate` is readable. */
static pid_t start_child(int gate, int status)
{
    pid_t child = fork();
    char byte;
    if (!child)
        _exit(gate < 0 || read(gate, &byte, 1) == 1 ? status : 1);
    return child;
}

static void require_exit(pid_t child, int expected)
{
    int status;
    require(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == expected, "exit status");
}

int main(int count, char **arguments)
{
    require(count == 4, "three arguments");
    pid_t id = (pid_t)strtol(arguments[2], NULL, 10);
    long times = strtol(arguments[3], NULL, 10);
    if (!strcmp(arguments[1], "plain")) {
        for (; times--; usleep(200))
            stop_plainly(id);
        return puts("{}") < 0;
    }
    if (!strcmp(arguments[1], "reaper")) {
        list_threads(id);
        forbid_forks();
        look(id, times, reap);
        return 0;
    }
    if (!strcmp(arguments[1], "insist"))
        list_threads(id);
    int gate[2];
    require(!pipe(gate), "a pipe");
    pid_t dead = start_child(-1, 41), living = id ? 0 : start_child(gate[0], 42);
    require(!waitid(P_PID, (id_t)dead, &(siginfo_t){0}, WEXITED | WNOWAIT), "a zombie");
    bool is_thread = !strcmp(arguments[1], "thread");
    if (is_thread)
        forbid_forks();
    look(id > 0 ? id : id ? getpid() : living, times, count_signal);
    require(is_thread || !child_signals, "no SIGCHLD");
    signal(SIGCHLD, SIG_DFL);
    require_exit(dead, 41);
    require(write(gate[1], "", 1) == 1, "the gate");
    if (living)
        require_exit(living, 42);
    require(waitpid(-1, NULL, __WALL | WNOHANG) < 0 && errno == ECHILD, "no child is left");
    return 0;
}
