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

/* PTRACE_SEIZE waits for an exec, after which the thread has the id of its process. */
int tracee_interrupt(task task)
{
    const uintptr_t options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC;
    if (ptrace(PTRACE_SEIZE, task.thread, NULL, (void *)options))
        return errno;
    if (ptrace(PTRACE_INTERRUPT, task.thread, NULL, NULL))
        tracee_interrupt_again(task.process);
    return 0;
}

void tracee_interrupt_again(uint32_t thread)
{
    ptrace(PTRACE_INTERRUPT, thread, NULL, NULL);
}

/* A stop's code is a signal, with the number of a ptrace event above it. */
static tracee_stop stop_from_code(uint32_t thread, int code)
{
    int event = code >> 8, signal = code & 0xff;
    if (event == PTRACE_EVENT_EXEC)
        return (tracee_stop){thread, STOP_EXEC, 0};
    if (event)
        return (tracee_stop){thread, signal == SIGTRAP ? STOP_INTERRUPT : STOP_GROUP, 0};
    return signal == CALL_TRAP ? (tracee_stop){thread, STOP_CALL, 0}
                               : (tracee_stop){thread, STOP_SIGNAL, signal};
}

/* A tracee's stops are reported without WSTOPPED, which would add those of an untraced child. */
bool tracee_find_stop(tracee_stop *stop)
{
    siginfo_t info = {0};
    if (waitid(P_ALL, 0, &info, ONLY_OURS | WNOWAIT) || !info.si_pid)
        return false;
    uint32_t thread = (uint32_t)info.si_pid;
    *stop = info.si_code == CLD_TRAPPED ? stop_from_code(thread, info.si_status)
                                        : (tracee_stop){thread, STOP_EXIT, 0};
    return true;
}

/* A stop that is not for a signal has its code in si_code. */
bool tracee_check_stop(uint32_t thread, tracee_stop *stop)
{
    siginfo_t info;
    if (ptrace(PTRACE_GETSIGINFO, thread, NULL, &info))
        return false;
    bool is_trap = info.si_code > 0xff || (info.si_signo == SIGTRAP && info.si_code == CALL_TRAP);
    *stop = stop_from_code(thread, is_trap ? info.si_code : info.si_signo);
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

void tracee_reap_if_ended(uint32_t thread)
{
    siginfo_t info = {0};
    if (!waitid(P_PID, thread, &info, ONLY_OURS | WNOWAIT) && info.si_pid &&
        info.si_code != CLD_TRAPPED)
        tracee_reap(thread);
}

void tracee_reap(uint32_t thread)
{
    siginfo_t info;
    waitid(P_PID, thread, &info, ONLY_OURS);
}
