#include "tools/process/live/tracee.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum {
    CALL_TRAP = SIGTRAP | 0x80,
    ONLY_OURS = WEXITED | WNOHANG | __WALL | __WNOTHREAD
};

int tracee_interrupt(uint32_t thread)
{
    const uintptr_t options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC;
    if (ptrace(PTRACE_SEIZE, thread, NULL, (void *)options))
        return errno;
    ptrace(PTRACE_INTERRUPT, thread, NULL, NULL);
    return 0;
}

static stop_kind kind_of(const siginfo_t *info)
{
    int event = info->si_status >> 8, signal = info->si_status & 0xff;
    if (info->si_code != CLD_TRAPPED)
        return STOP_EXIT;
    if (event == PTRACE_EVENT_EXEC)
        return STOP_EXEC;
    if (event)
        return signal == SIGTRAP ? STOP_INTERRUPT : STOP_GROUP;
    return signal == CALL_TRAP ? STOP_CALL : STOP_SIGNAL;
}

bool tracee_find_stop(tracee_stop *stop)
{
    siginfo_t info = {0};
    if (waitid(P_ALL, 0, &info, ONLY_OURS | WSTOPPED | WNOWAIT) || !info.si_pid)
        return false;
    stop_kind kind = kind_of(&info);
    *stop = (tracee_stop){(uint32_t)info.si_pid, kind, kind == STOP_SIGNAL ? info.si_status : 0};
    return true;
}

bool tracee_get_registers(uint32_t thread, native_registers *saved)
{
    struct iovec room = {saved, sizeof *saved};
    return !ptrace(PTRACE_GETREGSET, thread, (void *)NT_PRSTATUS, &room) &&
           room.iov_len == sizeof *saved;
}

bool tracee_set_registers(uint32_t thread, const native_registers *saved)
{
    return !ptrace(PTRACE_SETREGSET, thread, (void *)NT_PRSTATUS,
                   &(struct iovec){(void *)saved, sizeof *saved});
}

saved_thread tracee_describe(task task, const native_registers *saved)
{
    cursor bytes = {(const uint8_t *)saved, (const uint8_t *)(saved + 1), NULL, false};
    saved_thread thread = native.cpu->read_thread(&bytes);
    thread.thread_pointer = native_stopped_thread_pointer(task, saved);
    return thread;
}

void tracee_run_to_call(uint32_t thread)
{
    ptrace(PTRACE_SYSCALL, thread, NULL, NULL);
}

void tracee_release(const tracee_stop *stop)
{
    /* After an exec that changed its id, ptrace refuses a thread until its stop is consumed. */
    if (stop->kind == STOP_EXEC)
        tracee_reap(stop->thread);
    ptrace(PTRACE_DETACH, stop->thread, NULL, (void *)(uintptr_t)stop->signal);
}

void tracee_reap(uint32_t thread)
{
    siginfo_t info;
    waitid(P_PID, thread, &info, ONLY_OURS);
}
