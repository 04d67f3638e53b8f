/* What /proc says of one thread, which the kernel calls a task. Reading it has no effect on the
 * thread. Nothing here allocates or takes a lock, so the tracer may call it after its fork. */
#ifndef JITLAMP_TOOLS_PROCESS_LIVE_TASK_H
#define JITLAMP_TOOLS_PROCESS_LIVE_TASK_H

#include "tools/process/process.h"

#include <sys/types.h>

typedef struct task {
    uint32_t process;
    uint32_t thread;
} task;

/* From `stat`. */
typedef struct task_identity {
    char name[THREAD_NAME_BYTES];
    char state; /* the letter that ps shows */
    bool is_kernel_thread;
    bool is_kernel_worker; /* a thread that the kernel runs inside a process */
    bool is_exiting;
    bool has_random_addresses;
    bool is_fork;         /* it has not called exec since it was made */
    int exit_signal;      /* that its parent will get; 0 for none, and -1 for a later thread */
    uint64_t start_ticks; /* since the boot */
    uint32_t cpu;         /* on which it last ran */

    /* Of its process. */
    uint32_t parent;
    uint32_t group;
    uint32_t session;
    bool ignores_children; /* so the kernel reaps them, and does not add up their time */
    /* The CPU time and the page faults of the children that it has waited for, and of theirs. */
    uint64_t child_ticks;
    uint64_t child_faults;
} task_identity;

/* From `status`. In a set of signals, bit 0 is signal 1. */
typedef struct task_status {
    char state; /* the letter that ps shows */
    uint32_t process;
    uint32_t own_process; /* these two are in its own PID namespace */
    uint32_t own_thread;
    uint32_t threads;
    uint32_t tracer;
    uint32_t user;
    uint32_t effective_user;
    uint64_t capabilities; /* those that it is permitted */
    bool has_seccomp;
    uint32_t seccomp_filters; /* 0 before Linux 5.9 */
    uint64_t pending;
    uint64_t blocked;
    uint64_t ignored;
    uint64_t caught;
    uint64_t sleeps;   /* how often it has left a CPU of its own accord */
    uint64_t switches; /* and for any reason */
} task_status;

/* From `syscall`, which needs ptrace's permission. */
typedef struct task_position {
    bool is_running; /* or ready to run; then the rest is unknown */
    system_call call;
    uint64_t stack_pointer;
    uint64_t pc;
} task_position;

/* From `schedstat`. */
typedef struct task_schedule {
    uint64_t nanoseconds; /* on a CPU, as of the last tick or switch */
    uint64_t waited;      /* nanoseconds in which it was ready to run, as of its last arrival */
    uint64_t arrivals;    /* on a CPU; 0 if the kernel does not count */
} task_schedule;

/* An open file of the thread's. */
typedef struct task_file {
    mode_t mode; /* has no type for an eventfd and its kin */
    unsigned major;
    unsigned minor;
    bool is_nonblocking;
    bool is_stream_socket;
    bool is_event_source; /* an eventfd, timerfd, signalfd or inotify */
} task_file;

typedef struct task_path {
    char text[96];
} task_path;

task_path task_path_of(task task, const char *name);

/* Returns a descriptor, or -1 with errno set. */
int task_open(task task, const char *name);

/* The start of a file, followed by a zero byte. Returns its length, or -1 with errno set. */
ssize_t task_read(task task, const char *name, char *room, size_t size);

/* The same for a file that is open, which can be read in this way again and again. */
ssize_t task_read_again(int file, char *room, size_t size);

/* Each is false, with errno set, if the file cannot be read. */
bool task_read_identity(task task, task_identity *identity);
bool task_read_status(task task, task_status *status);
bool task_read_position(task task, task_position *position);
bool task_read_file(task task, uint64_t descriptor, task_file *file);

bool task_read_identity_again(int file, task_identity *identity);
bool task_read_status_again(int file, task_status *status);

task_schedule task_read_schedule(task task);
task_schedule task_parse_schedule(const char *line);

/* Returns how many bytes it could read, from the first on. It never touches a device's memory. */
size_t task_read_memory(task task, uint64_t address, void *bytes, size_t count);
bool task_write_memory(task task, uint64_t address, const void *bytes, size_t count);

static inline bool task_has_ended(const task_status *status)
{
    return status->state == 'Z' || status->state == 'X';
}

#endif
