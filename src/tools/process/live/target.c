#include "tools/process/live/target.h"

#include "base/status.h"
#include "containers/keyed.h"
#include "tools/process/live/refusal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    BILLION = 1000000000,
    LONGEST_COMMAND = 4096
};

static jitlamp_status list_threads(target *target, jitlamp_error *error)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/task", target->task.process);
    target->threads.count = 0;
    DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT || errno == ESRCH ? JITLAMP_OK : file_failure("list", path, error);
    bool has_memory = true;
    for (const struct dirent *found; has_memory && (found = readdir(folder));)
        if (*found->d_name != '.')
            has_memory = VECTOR_PUSH(&target->threads, strtoull(found->d_name, NULL, 10));
    closedir(folder);
    if (!has_memory || !keyed_sort(target->threads.items, target->threads.count, sizeof(uint64_t)))
        return FAIL_NO_MEMORY(error);
    return JITLAMP_OK;
}

static bool is_alive(task task)
{
    task_identity identity;
    return task_read_identity(task, &identity) && !identity.is_exiting;
}

static bool choose_thread(target *target)
{
    task task = {target->task.process, target->task.process};
    for (size_t at = 0; !is_alive(task); task.thread = (uint32_t)target->threads.items[at++])
        if (at == target->threads.count)
            return false;
    target->task = task;
    return true;
}

bool target_is_unchanged(const target *target)
{
    char byte;
    return target->memory >= 0 && pread(target->memory, &byte, 1, 0);
}

jitlamp_status target_check_unchanged(const target *target, jitlamp_error *error)
{
    if (target_is_unchanged(target))
        return JITLAMP_OK;
    uint32_t id = target->task.process;
    task_identity identity;
    if (task_read_identity((task){id, id}, &identity) && !identity.is_exiting &&
        identity.start_ticks == target->start_ticks)
        return refuse_exec(id, error);
    return refuse_exited(id, " during the look", error);
}

/* Returns 0 or an errno. */
static int read_whole(const char *path, text *contents)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    char part[SMALLEST_PAGE];
    ssize_t count;
    while ((count = read(descriptor, part, sizeof part)) > 0 &&
           text_append(contents, part, (size_t)count))
        continue;
    int failure = count < 0 ? errno : count || !text_append(contents, "", 0) ? ENOMEM : 0;
    close(descriptor);
    return failure;
}

jitlamp_status target_read(target *target, const char *name, text *contents, jitlamp_error *error)
{
    for (size_t before = contents->count;; contents->count = before) {
        task_path path = task_path_of(target->task, name);
        int failure = read_whole(path.text, contents);
        jitlamp_status status = target_check_unchanged(target, error);
        if (status)
            return status;
        if (is_alive(target->task))
            return (errno = failure) ? file_failure("read", path.text, error) : JITLAMP_OK;
        if (!choose_thread(target) && (list_threads(target, NULL) || !choose_thread(target)))
            return refuse_exited(target->task.process, " during the look", error);
    }
}

static int64_t nanoseconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * BILLION + now.tv_nsec;
}

static int64_t time_of_ticks(uint64_t since_boot)
{
    return nanoseconds_on(CLOCK_REALTIME) - nanoseconds_on(CLOCK_BOOTTIME) +
           (int64_t)since_boot * (BILLION / sysconf(_SC_CLK_TCK));
}

/* The kernel does not record the time of an exec. But an exec ends all other threads, so any that
 * is there now began after it. */
static int64_t find_latest_exec_time(const target *target)
{
    uint32_t id = target->task.process;
    task_identity identity;
    if (!task_read_identity((task){id, id}, &identity) || identity.has_random_addresses ||
        identity.is_fork)
        return 0;
    for (size_t at = 0; at < target->threads.count; at++) {
        task other = {id, (uint32_t)target->threads.items[at]};
        if (other.thread != id && task_read_identity(other, &identity))
            return time_of_ticks(identity.start_ticks + 1);
    }
    return nanoseconds_on(CLOCK_REALTIME);
}

static jitlamp_status identify(target *target, process *process, uint32_t id, jitlamp_error *error)
{
    task_status status;
    task_identity identity;
    if (!task_read_status((task){id, id}, &status) ||
        !task_read_identity((task){status.process, status.process}, &identity))
        return refuse_absent(id, error);
    process->id = status.process;
    process->own_id = status.own_process;
    process->user = status.user;
    process->start_time = time_of_ticks(identity.start_ticks);
    target->task = (task){process->id, process->id};
    target->start_ticks = identity.start_ticks;
    if (identity.is_kernel_thread)
        return FAIL(error, JITLAMP_ERROR_INVALID,
                    "%u is the kernel thread %s, which runs no program; root can read its stack in "
                    "/proc/%u/stack",
                    id, identity.name, id);
    return JITLAMP_OK;
}

static jitlamp_status open_memory(target *target, jitlamp_error *error)
{
    while (choose_thread(target)) {
        task_path path = task_path_of(target->task, "mem");
        target->memory = open(path.text, O_RDONLY | O_CLOEXEC);
        int failure = errno;
        if (is_alive(target->task) && target->memory >= 0)
            return JITLAMP_OK;
        if (target->memory >= 0)
            close(target->memory);
        target->memory = -1;
        if (!is_alive(target->task))
            continue;
        errno = failure;
        if (failure == ESRCH || failure == ENOENT)
            return target_check_unchanged(target, error);
        return failure == EACCES || failure == EPERM ? refuse_permission(target->task, error)
                                                     : file_failure("open", path.text, error);
    }
    return refuse_exited(target->task.process, "", error);
}

static jitlamp_status read_auxiliary_vector(target *target, process *process, jitlamp_error *error)
{
    text contents = {0};
    jitlamp_status status = target_read(target, "auxv", &contents, error);
    const uint8_t *bytes = (const uint8_t *)contents.items;
    cursor vector = {bytes, bytes ? bytes + contents.count : NULL, NULL, false}, first = vector;
    /* In a vector of 32-bit words, the first value falls in the top of the first type. */
    if (!status && cursor_number(&first, 8) > UINT32_MAX)
        status = FAIL(error, JITLAMP_ERROR_INVALID,
                      "process %u runs a 32-bit program, and only 64-bit ones can be read; use gdb",
                      process->id);
    if (!status)
        process_read_auxiliary_vector(process, vector);
    if (!status && !process->entry)
        status = refuse_exec(process->id, error);
    free(contents.items);
    return status;
}

static void read_command(const target *target, process *process)
{
    char command[LONGEST_COMMAND];
    ssize_t length = task_read(target->task, "cmdline", command, sizeof command);
    while (length > 0 && !command[length - 1])
        length--;
    for (ssize_t at = 0; at < length; at++)
        command[at] = (char)(command[at] ? command[at] : ' ');
    process->command = process_format(process, "%s", command);
}

jitlamp_status target_open(target *target, process *process, uint32_t id, jitlamp_error *error)
{
    *target = (struct target){.memory = -1};
    jitlamp_status status = refuse_if_proc_is_foreign(error);
    status = status ? status : identify(target, process, id, error);
    status = status ? status : list_threads(target, error);
    status = status ? status : open_memory(target, error);
    status = status ? status : read_auxiliary_vector(target, process, error);
    if (status)
        return status;
    read_command(target, process);
    process->latest_exec_time = find_latest_exec_time(target);
    return JITLAMP_OK;
}

void target_close(target *target)
{
    if (target->memory >= 0)
        close(target->memory);
    free(target->threads.items);
    arena_release(&target->paths);
}
