#include "tools/process/live/refusal.h"

#include "base/status.h"
#include "tools/process/live/tracer.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define REFUSE(error, task, format, ...)                                                           \
    FAIL(error, JITLAMP_ERROR_SYSTEM, "no permission to trace process %u: " format,                \
         (task).process, ##__VA_ARGS__)

jitlamp_status refuse_exec(uint32_t id, jitlamp_error *error)
{
    return FAIL(error, JITLAMP_ERROR_BUSY,
                "process %u called exec during the look; look again to see its new program", id);
}

/* A process vanishes from /proc for an instant when a thread that calls exec takes over its id. */
jitlamp_status refuse_absent(uint32_t id, jitlamp_error *error)
{
    int failure = !id || id > INT32_MAX ? ESRCH : kill((pid_t)id, 0) ? errno : 0;
    if (!failure)
        return refuse_exited(id, "", error);
    if (failure == EPERM)
        return REFUSE(error, ((task){id, id}),
                      "it is another user's, and /proc hides it; run as that user or as root");
    return FAIL(error, JITLAMP_ERROR_NOT_FOUND,
                "there is no process %u; `ps -e` lists them, with the ids that they have here", id);
}

jitlamp_status refuse_exited(uint32_t id, const char *when, jitlamp_error *error)
{
    task_status status;
    bool is_listed = task_read_status((task){id, id}, &status);
    if (is_listed ? status.state != 'Z' || status.threads > 1 : !kill((pid_t)id, 0))
        return FAIL(
            error, JITLAMP_ERROR_BUSY,
            "process %u has exited or called exec during the look; if it lives on, look again", id);
    return FAIL(error, JITLAMP_ERROR_NOT_FOUND,
                "process %u has exited%s%s; if it left a core, use `jitlamp crash`", id, when,
                is_listed ? ", and is a zombie until its parent waits for it" : "");
}

/* 0 without Yama. */
static int yama_scope(void)
{
    char digit = '0';
    int descriptor = open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    bool has_digit = read(descriptor, &digit, 1) == 1;
    close(descriptor);
    return has_digit ? digit - '0' : 0;
}

/* /proc gives the files of such a process to root. */
static bool is_undumpable(task task, const task_status *status)
{
    struct stat about;
    return !stat(task_path_of(task, "mem").text, &about) && about.st_uid != status->effective_user;
}

jitlamp_status refuse_permission(task task, jitlamp_error *error)
{
    task_status its, ours;
    task_read_status(task, &its);
    task_read_status((struct task){(uint32_t)getpid(), (uint32_t)gettid()}, &ours);
    int scope = yama_scope();
    const char *remedy = geteuid() ? "run as root, or with CAP_SYS_PTRACE"
                                   : "root needs CAP_SYS_PTRACE for that, which a container gets "
                                     "with --cap-add SYS_PTRACE";
    if (scope >= 3)
        return REFUSE(error, task,
                      "Yama forbids all tracing (kernel.yama.ptrace_scope is 3) until the machine "
                      "boots with a lower setting");
    if (ours.capabilities >> CAP_SYS_PTRACE & 1)
        return REFUSE(error, task,
                      "it is outside this user namespace, or a security module such as SELinux or "
                      "AppArmor forbids it; run on the host, and see the audit log");
    if (its.user != ours.effective_user || its.effective_user != ours.effective_user)
        return REFUSE(error, task, "it belongs to user %u; %s",
                      its.user != ours.effective_user ? its.user : its.effective_user, remedy);
    if (its.capabilities & ~ours.capabilities)
        return REFUSE(error, task, "it has capabilities that this process lacks; %s", remedy);
    if (is_undumpable(task, &its))
        return REFUSE(error, task,
                      "it is not dumpable, as after a change of user or PR_SET_DUMPABLE; %s",
                      remedy);
    if (scope)
        return REFUSE(error, task,
                      "Yama forbids it (kernel.yama.ptrace_scope is %d); set that to 0, or %s",
                      scope, remedy);
    return REFUSE(error, task,
                  "it has another group or is not dumpable, or a security module such as SELinux "
                  "or AppArmor forbids it; %s",
                  remedy);
}

jitlamp_status refuse_if_traced(task task, jitlamp_error *error)
{
    task_status status;
    task_identity tracer;
    if (!task_read_status(task, &status) || !status.tracer ||
        !task_read_identity((struct task){status.tracer, status.tracer}, &tracer) ||
        !strcmp(tracer.name, TRACER_NAME))
        return JITLAMP_OK;
    return FAIL(error, JITLAMP_ERROR_BUSY,
                "process %u is already traced by %s (process %u), and can have only one tracer; "
                "detach that, or ask it for the stacks",
                task.process, tracer.name, status.tracer);
}

jitlamp_status refuse_if_proc_is_foreign(jitlamp_error *error)
{
    char own[16] = "";
    if (readlink("/proc/self", own, sizeof own - 1) > 0 && strtol(own, NULL, 10) == getpid())
        return JITLAMP_OK;
    return FAIL(error, JITLAMP_ERROR_SYSTEM,
                "/proc is missing, or shows another PID namespace; mount this one's with `mount -t "
                "proc proc /proc`");
}
