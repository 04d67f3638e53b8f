#include "tools/stacks/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

enum {
    CODE_SECCOMP = 1 /* SYS_SECCOMP, which only the kernel's headers have */
};

static const struct {
    int number;
    int code;
    const char *cause;
} causes[] = {
    {SIGSEGV, SEGV_MAPERR, "nothing is mapped there"},
    {SIGSEGV, SEGV_ACCERR, "the mapping does not permit the access"},
    {SIGSEGV, SEGV_PKUERR, "a protection key forbids the access"},
    {SIGSEGV, SI_KERNEL, "a protection fault, which gives no address"},
    {SIGBUS, BUS_ADRALN, "the address is misaligned"},
    {SIGBUS, BUS_ADRERR, "the mapped file has no such page"},
    {SIGBUS, SI_KERNEL, "a protection fault, which gives no address"},
    {SIGILL, ILL_ILLOPC, "an illegal instruction"},
    {SIGILL, ILL_ILLOPN, "an illegal instruction"},
    {SIGILL, ILL_PRVOPC, "a privileged instruction"},
    {SIGFPE, FPE_INTDIV, "an integer division by zero, or one that overflows"},
    {SIGFPE, FPE_FLTDIV, "a floating-point division by zero"},
    {SIGFPE, FPE_FLTOVF, "a floating-point overflow"},
    {SIGFPE, FPE_FLTUND, "a floating-point underflow"},
    {SIGFPE, FPE_FLTRES, "an inexact floating-point result"},
    {SIGFPE, FPE_FLTINV, "an invalid floating-point operation"},
    {SIGTRAP, TRAP_BRKPT, "a breakpoint"},
    {SIGTRAP, SI_KERNEL, "a breakpoint"},
    {SIGBUS, BUS_MCEERR_AR, "the hardware found the memory damaged"},
    {SIGBUS, BUS_MCEERR_AO, "the hardware found the memory damaged"},
    {SIGSYS, CODE_SECCOMP, "a seccomp filter forbids the system call"},
    {SIGXCPU, SI_KERNEL, "the process reached its limit of CPU time"},
    {SIGQUIT, SI_KERNEL, "the terminal's quit key was pressed"},
};

bool signal_is_from_process(const signal_info *info)
{
    return info->code == SI_USER || info->code == SI_TKILL || info->code == SI_QUEUE;
}

signal_meaning signal_explain(const signal_info *info, bool has_details)
{
    signal_meaning meaning = {0};
    int number = info->number, code = info->code;
    const char *name = number > 0 && number <= SIGSYS ? sigabbrev_np(number) : NULL;
    if (name)
        snprintf(meaning.name, sizeof meaning.name, "SIG%s", name);
    else
        snprintf(meaning.name, sizeof meaning.name, "signal %d", number);
    if (!has_details)
        return meaning;
    if (code == SI_KERNEL)
        meaning.cause = "the kernel sent it";
    if (code == SI_TIMER)
        meaning.cause = "a timer expired";
    for (size_t at = 0; at < sizeof causes / sizeof *causes; at++)
        if (causes[at].number == number && causes[at].code == code)
            meaning.cause = causes[at].cause;
    meaning.has_address = code > 0 && code != SI_KERNEL &&
                          (number == SIGSEGV || number == SIGBUS || number == SIGILL ||
                           number == SIGFPE || number == SIGTRAP);
    if (signal_is_from_process(info))
        meaning.sender = (uint32_t)info->address;
    if (signal_is_from_process(info) && !meaning.sender)
        meaning.cause = "it names no sender, as when it comes from outside the PID namespace";
    return meaning;
}

/* The kernel sends SIGXFSZ and SIGPIPE in the name of the process. The call that caused one has
 * left its error in the first register, on both CPUs. */
signal_meaning signal_explain_last(const process *process)
{
    const signal_info *info = &process->signal;
    signal_meaning meaning = signal_explain(info, process->has_signal_details);
    uint64_t result;
    if (!meaning.sender || meaning.sender != process->own_id || info->code != SI_USER ||
        !process->threads.count || !registers_get(&process->threads.items[0].registers, 0, &result))
        return meaning;
    if (info->number == SIGXFSZ && -result == EFBIG)
        meaning.cause = "a file would have grown past the limit on its size";
    if (info->number == SIGPIPE && -result == EPIPE)
        meaning.cause = "it wrote to a pipe or a socket that has no reader";
    if (meaning.cause)
        meaning.sender = 0;
    return meaning;
}
