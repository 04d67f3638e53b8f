#include "tools/process/live/traced_exec.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_AUXILIARY_ENTRIES = 64,
    POLL_NANOSECONDS = 50000,
    MOST_POLLS = 40000
};

/* A tracer that is root takes nothing away. */
static bool gives_privileges(task task, struct stat *program)
{
    task_path path = task_path_of(task, "exe");
    return geteuid() && !stat(path.text, program) &&
           (program->st_mode & (S_ISUID | S_ISGID) ||
            getxattr(path.text, "security.capability", NULL, 0) > 0);
}

/* 0 if it has none of that type. */
static uint64_t auxiliary_value(task task, uint64_t type)
{
    Elf64_auxv_t entries[MOST_AUXILIARY_ENTRIES];
    ssize_t size = task_read(task, "auxv", (char *)entries, sizeof entries);
    for (ssize_t at = 0; at < size / (ssize_t)sizeof *entries; at++)
        if (entries[at].a_type == type)
            return entries[at].a_un.a_val;
    return 0;
}

/* The second exec must not fail, so its path must lead to the program. That of a script, or of a
 * descriptor that the first has closed, does not. */
static bool leads_to(task task, uint64_t address, const struct stat *program)
{
    char path[PATH_MAX] = "";
    struct stat found;
    task_read_memory(task, address, path, sizeof path - 1);
    int folder = open(task_path_of(task, *path == '/' ? "root" : "cwd").text, O_PATH | O_CLOEXEC);
    bool is_same = folder >= 0 && !fstatat(folder, path + strspn(path, "/"), &found, 0) &&
                   found.st_dev == program->st_dev && found.st_ino == program->st_ino;
    if (folder >= 0)
        close(folder);
    return is_same;
}

/* The first call's result would overwrite a register that is set before its end. */
static bool run_to_end_of_call(task task, tracee_stop *stop)
{
    tracee_reap(task.thread); /* as in tracee_release */
    tracee_run_to_call(task.thread);
    task_status status;
    for (unsigned polls = 0; !tracee_check_stop(task.thread, stop); polls++) {
        if (polls == MOST_POLLS || !task_read_status(task, &status) || task_has_ended(&status))
            return false;
        nanosleep(&(struct timespec){0, POLL_NANOSECONDS}, NULL);
    }
    return stop->kind == STOP_CALL;
}

/* The stack has the count of the arguments, then the arguments, a null, and the environment. */
static void call_exec_again(task task, uint64_t path)
{
    native_registers saved;
    uint64_t count;
    if (!tracee_get_registers(task.thread, &saved))
        return;
    uint64_t top = tracee_describe(task, &saved).registers.values[native.cpu->stack_pointer];
    if (task_read_memory(task, top, &count, sizeof count) != sizeof count)
        return;
    system_call call = {true, SYS_execve, {path, top + sizeof top, top + (count + 2) * sizeof top}};
    if (native_make_call(&saved, task, auxiliary_value(task, AT_SYSINFO_EHDR), &call))
        tracee_set_registers(task.thread, &saved);
}

void release_after_any_exec(const tracee_stop *stop)
{
    task task = {stop->thread, stop->thread};
    tracee_stop last = *stop;
    struct stat program;
    if (stop->kind == STOP_EXEC && native.can_repeat_calls && gives_privileges(task, &program)) {
        uint64_t path = auxiliary_value(task, AT_EXECFN);
        if (leads_to(task, path, &program) && run_to_end_of_call(task, &last))
            call_exec_again(task, path);
    }
    tracee_release(&last);
}
