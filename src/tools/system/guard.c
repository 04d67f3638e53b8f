/* The handler of SIGBUS that a host of libjitlamp-tools may ask for. */
#include "base/status.h"
#include "tools/system/mapped_file.h"
#include "tools/system/once.h"

#include <jitlamp/program.h>

#include <errno.h>
#include <signal.h>

static struct sigaction previous;

static void pass_on(int number, siginfo_t *info, void *context)
{
    bool was_sent = info->si_code <= 0;
    if (previous.sa_handler == SIG_IGN && was_sent)
        return;
    if (previous.sa_handler == SIG_DFL || previous.sa_handler == SIG_IGN) {
        signal(number, SIG_DFL);
        raise(number);
    } else if (previous.sa_flags & SA_SIGINFO) {
        previous.sa_sigaction(number, info, context);
    } else {
        previous.sa_handler(number);
    }
}

static void handle(int number, siginfo_t *info, void *context)
{
    int saved = errno;
    bool is_ours = info->si_code == BUS_ADRERR && mapped_files_absorb_fault(info->si_addr);
    errno = saved;
    if (!is_ours)
        pass_on(number, info, context);
}

static jitlamp_status install(void *context, jitlamp_error *error)
{
    (void)context;
    struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    return sigaction(SIGBUS, &action, &previous)
               ? FAIL(error, JITLAMP_ERROR_SYSTEM, "cannot handle SIGBUS: %m")
               : JITLAMP_OK;
}

jitlamp_status jitlamp_guard_mapped_files(jitlamp_error *error)
{
    static once installed;
    return once_run(&installed, install, NULL, error);
}
