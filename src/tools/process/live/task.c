#include "tools/process/live/task.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The kernel's flags of a task, and their positions among the fields of `stat`. */
enum {
    PF_EXITING = 0x4,
    PF_IO_WORKER = 0x10,
    PF_FORKNOEXEC = 0x40,
    PF_KTHREAD = 0x200000,
    PF_RANDOMIZE = 0x400000,
    PARENT_FIELD = 4,
    GROUP_FIELD = 5,
    SESSION_FIELD = 6,
    FLAGS_FIELD = 9,
    CHILD_FAULTS_FIELD = 11,
    CHILD_USER_FIELD = 16,
    CHILD_SYSTEM_FIELD = 17,
    START_FIELD = 22,
    IGNORED_FIELD = 33,
    EXIT_SIGNAL_FIELD = 38,
    CPU_FIELD = 39
};

enum {
    LARGEST_READ = 1 << 30 /* the kernel moves less than 2 GiB in one call */
};

task_path task_path_of(task task, const char *name)
{
    task_path path;
    snprintf(path.text, sizeof path.text, "/proc/%u/task/%u/%s", task.process, task.thread, name);
    return path;
}

int task_open(task task, const char *name)
{
    return open(task_path_of(task, name).text, O_RDONLY | O_CLOEXEC);
}

static void close_keeping_errno(int file)
{
    int cause = errno;
    if (file >= 0)
        close(file);
    errno = cause;
}

/* A file that could not be opened leaves errno as it is. */
ssize_t task_read_again(int file, char *room, size_t size)
{
    ssize_t length = file < 0 ? -1 : pread(file, room, size - 1, 0);
    room[length < 0 ? 0 : length] = 0;
    return length;
}

ssize_t task_read(task task, const char *name, char *room, size_t size)
{
    int file = task_open(task, name);
    ssize_t length = task_read_again(file, room, size);
    close_keeping_errno(file);
    return length;
}

/* The name is the second field, and may hold any character. */
static void read_fields(const char *name_end, uint64_t fields[CPU_FIELD + 1])
{
    const char *at = name_end;
    for (unsigned field = 3; field <= CPU_FIELD && (at = strchr(at + 1, ' ')); field++)
        fields[field] = strtoull(at, NULL, 10);
}

bool task_read_identity_again(int file, task_identity *identity)
{
    char line[1024];
    task_read_again(file, line, sizeof line);
    const char *start = strchr(line, '('), *end = strrchr(line, ')');
    if (!start || !end)
        return false;
    uint64_t fields[CPU_FIELD + 1] = {0};
    read_fields(end, fields);
    uint64_t flags = fields[FLAGS_FIELD];
    *identity =
        (task_identity){.state = end[2],
                        .is_kernel_thread = flags & PF_KTHREAD,
                        .is_kernel_worker = flags & PF_IO_WORKER,
                        .is_exiting = flags & PF_EXITING,
                        .has_random_addresses = flags & PF_RANDOMIZE,
                        .is_fork = flags & PF_FORKNOEXEC,
                        .exit_signal = (int)fields[EXIT_SIGNAL_FIELD],
                        .start_ticks = fields[START_FIELD],
                        .cpu = (uint32_t)fields[CPU_FIELD],
                        .parent = (uint32_t)fields[PARENT_FIELD],
                        .group = (uint32_t)fields[GROUP_FIELD],
                        .session = (uint32_t)fields[SESSION_FIELD],
                        .ignores_children = fields[IGNORED_FIELD] >> (SIGCHLD - 1) & 1,
                        .child_ticks = fields[CHILD_USER_FIELD] + fields[CHILD_SYSTEM_FIELD],
                        .child_faults = fields[CHILD_FAULTS_FIELD]};
    size_t length = (size_t)(end - start - 1);
    memcpy(identity->name, start + 1, length < THREAD_NAME_BYTES ? length : THREAD_NAME_BYTES - 1);
    return true;
}

bool task_read_identity(task task, task_identity *identity)
{
    int file = task_open(task, "stat");
    bool is_read = task_read_identity_again(file, identity);
    close_keeping_errno(file);
    return is_read;
}

static void read_status_line(task_status *status, const char *key, const char *value)
{
    char *rest;
    uint64_t number = strtoull(value, &rest, 10);
    const char *last = strrchr(value, '\t');
    if (!strcmp(key, "State"))
        status->state = value[1];
    else if (!strcmp(key, "Tgid"))
        status->process = status->own_process = (uint32_t)number;
    else if (!strcmp(key, "NStgid") && last)
        status->own_process = (uint32_t)strtoul(last, NULL, 10);
    else if ((!strcmp(key, "Pid") || !strcmp(key, "NSpid")) && last)
        status->own_thread = (uint32_t)strtoul(last, NULL, 10);
    else if (!strcmp(key, "Threads"))
        status->threads = (uint32_t)number;
    else if (!strcmp(key, "TracerPid"))
        status->tracer = (uint32_t)number;
    else if (!strcmp(key, "Uid"))
        status->user = (uint32_t)number, status->effective_user = (uint32_t)strtoul(rest, NULL, 10);
    else if (!strcmp(key, "CapPrm"))
        status->capabilities = strtoull(value, NULL, 16);
    else if (!strcmp(key, "Seccomp"))
        status->has_seccomp = number;
    else if (!strcmp(key, "Seccomp_filters"))
        status->seccomp_filters = (uint32_t)number;
    else if (!strcmp(key, "SigPnd") || !strcmp(key, "ShdPnd"))
        status->pending |= strtoull(value, NULL, 16);
    else if (!strcmp(key, "SigBlk"))
        status->blocked = strtoull(value, NULL, 16);
    else if (!strcmp(key, "SigIgn"))
        status->ignored = strtoull(value, NULL, 16);
    else if (!strcmp(key, "SigCgt"))
        status->caught = strtoull(value, NULL, 16);
    else if (!strcmp(key, "voluntary_ctxt_switches"))
        status->sleeps = status->switches = number;
    else if (!strcmp(key, "nonvoluntary_ctxt_switches"))
        status->switches += number;
}

/* Returns the length of the unfinished line, which it moves to the front. */
static size_t read_status_lines(task_status *status, char *lines, size_t length)
{
    char *line = lines;
    for (char *end; (end = memchr(line, '\n', length - (size_t)(line - lines))); line = end + 1) {
        *end = 0;
        char *colon = strchr(line, ':');
        if (colon) {
            *colon = 0;
            read_status_line(status, line, colon + 1);
        }
    }
    length -= (size_t)(line - lines);
    memmove(lines, line, length);
    return length;
}

bool task_read_status_again(int file, task_status *status)
{
    *status = (task_status){0};
    if (file < 0)
        return false;
    char lines[4096];
    size_t kept = 0;
    off_t offset = 0;
    for (ssize_t count; (count = pread(file, lines + kept, sizeof lines - kept, offset)) > 0;
         offset += count) {
        kept = read_status_lines(status, lines, kept + (size_t)count);
        kept %= sizeof lines; /* drops the start of a long list of groups */
    }
    errno = ESRCH;
    return status->state;
}

bool task_read_status(task task, task_status *status)
{
    int file = task_open(task, "status");
    bool is_read = task_read_status_again(file, status);
    close_keeping_errno(file);
    return is_read;
}

bool task_read_position(task task, task_position *position)
{
    char line[256], *at = line;
    if (task_read(task, "syscall", line, sizeof line) <= 0)
        return false;
    *position = (task_position){.is_running = *line == 'r'};
    if (position->is_running)
        return true;
    long number = strtol(at, &at, 10);
    position->call = (system_call){.is_known = number >= 0, .number = (uint64_t)number};
    for (size_t argument = 0; number >= 0 && argument < 6; argument++)
        position->call.arguments[argument] = strtoull(at, &at, 16);
    position->stack_pointer = strtoull(at, &at, 16);
    position->pc = strtoull(at, &at, 16);
    return true;
}

task_schedule task_parse_schedule(const char *line)
{
    char *rest;
    task_schedule schedule = {.nanoseconds = strtoull(line, &rest, 10)};
    schedule.waited = strtoull(rest, &rest, 10);
    schedule.arrivals = strtoull(rest, NULL, 10);
    return schedule;
}

task_schedule task_read_schedule(task task)
{
    char line[96];
    task_read(task, "schedstat", line, sizeof line);
    return task_parse_schedule(line);
}

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(name, *names) != 0)
        names++;
    return *names;
}

/* It takes no copy of the descriptor: pidfd_getfd would move a socket to our cgroup's class. */
bool task_read_file(task task, uint64_t descriptor, task_file *file)
{
    static const char *const streams[] = {"TCP", "TCPv6", "MPTCP", "MPTCPv6", "UNIX-STREAM", NULL};
    static const char *const events[] = {"anon_inode:[eventfd]", "anon_inode:[timerfd]",
                                         "anon_inode:[signalfd]", "anon_inode:inotify", NULL};
    char name[32], about[128], kind[32] = "";
    snprintf(name, sizeof name, "fdinfo/%u", (unsigned)descriptor);
    task_read(task, name, about, sizeof about);
    const char *flags = strstr(about, "flags:");
    snprintf(name, sizeof name, "fd/%u", (unsigned)descriptor);
    task_path path = task_path_of(task, name);
    struct statx found;
    if (!flags || statx(AT_FDCWD, path.text, AT_STATX_DONT_SYNC, STATX_TYPE, &found))
        return false;
    *file = (task_file){found.stx_mode, found.stx_rdev_major, found.stx_rdev_minor,
                        .is_nonblocking = strtoul(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK};
    if (S_ISSOCK(file->mode))
        file->is_stream_socket =
            getxattr(path.text, "system.sockprotoname", kind, sizeof kind - 1) > 0 &&
            is_among(kind, streams);
    else
        file->is_event_source =
            readlink(path.text, kind, sizeof kind - 1) > 0 && is_among(kind, events);
    return true;
}

size_t task_read_memory(task task, uint64_t address, void *bytes, size_t count)
{
    size_t done = 0;
    while (done < count) {
        size_t part = count - done < LARGEST_READ ? count - done : LARGEST_READ;
        ssize_t copied =
            process_vm_readv((pid_t)task.thread, &(struct iovec){(char *)bytes + done, part}, 1,
                             &(struct iovec){(void *)(address + done), part}, 1, 0);
        done += copied > 0 ? (size_t)copied : 0;
        if (copied != (ssize_t)part)
            break;
    }
    return done;
}

bool task_write_memory(task task, uint64_t address, const void *bytes, size_t count)
{
    return process_vm_writev((pid_t)task.thread, &(struct iovec){(void *)bytes, count}, 1,
                             &(struct iovec){(void *)address, count}, 1, 0) == (ssize_t)count;
}
