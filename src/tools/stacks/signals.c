#include "tools/stacks/signals.h"

#include <signal.h>
#include <stdio.h>

static const struct {
    int number;
    int code;
    const char *cause;
} faults[] = {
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
    {SIGFPE, FPE_FLTINV, "an invalid floating-point operation"},
    {SIGTRAP, TRAP_BRKPT, "a breakpoint"},
    {SIGTRAP, SI_KERNEL, "a breakpoint"},
};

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
    for (size_t at = 0; at < sizeof faults / sizeof *faults; at++)
        if (faults[at].number == number && faults[at].code == code)
            meaning.cause = faults[at].cause;
    meaning.has_address = code > 0 && code != SI_KERNEL &&
                          (number == SIGSEGV || number == SIGBUS || number == SIGILL ||
                           number == SIGFPE || number == SIGTRAP);
    if (code == SI_USER || code == SI_TKILL || code == SI_QUEUE)
        meaning.sender = (uint32_t)info->address;
    return meaning;
}
