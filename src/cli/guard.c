#include "cli/guard.h"

#include "cli/command.h"
#include "tools/system/mapped_file.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static pid_t guarded;
static struct sigaction previous[NSIG];

/* It may run after a fault, so it neither allocates nor takes stdio's locks. */
static void check(mapped_files_scope scope)
{
    int saved = errno;
    jitlamp_error error;
    if (mapped_files_check(scope, &error)) {
        for (char *at = error.message; *at; at++)
            if (*at < ' ' || *at > '~')
                *at = '?';
        char line[sizeof error.message + 16];
        int length = snprintf(line, sizeof line, "jitlamp: %s\n", error.message);
        (void)!write(STDERR_FILENO, line, (size_t)length);
        _exit(EXIT_BAD_INPUT);
    }
    errno = saved;
}

void guard_check(void)
{
    check(MAPPED_ALL);
}

static void handle_fault(int number, siginfo_t *info, void *context)
{
    (void)context;
    bool was_sent = info->si_code <= 0;
    if (!was_sent && getpid() == guarded) {
        if (number == SIGBUS)
            mapped_files_absorb_fault(info->si_addr);
        guard_check();
    }
    /* The cause lies elsewhere. A real fault comes again when the handler returns. */
    sigaction(number, &previous[number], NULL);
    if (was_sent)
        raise(number);
}

static ssize_t write_checked(void *context, const char *bytes, size_t count)
{
    (void)context;
    check(MAPPED_IN_USE);
    size_t done = 0;
    for (ssize_t written; done < count; done += (size_t)written)
        if ((written = TEMP_FAILURE_RETRY(write(STDOUT_FILENO, bytes + done, count - done))) < 0)
            break;
    return (ssize_t)done;
}

void guard_start(void)
{
    mapped_files_watch();
    guarded = getpid();
    struct sigaction action = {.sa_sigaction = handle_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGBUS, &action, &previous[SIGBUS]);
    sigaction(SIGSEGV, &action, &previous[SIGSEGV]);
    FILE *checked = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_checked});
    if (!checked)
        return;
    if (isatty(STDOUT_FILENO))
        setlinebuf(checked);
    stdout = checked;
}
