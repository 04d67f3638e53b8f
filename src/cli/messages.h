/* What the commands write to standard error, and how they end. */
#ifndef JITLAMP_CLI_MESSAGES_H
#define JITLAMP_CLI_MESSAGES_H

#include <stdbool.h>

/* Prints "jitlamp: ..." with control characters escaped, and returns EXIT_BAD_INPUT. */
int complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints "jitlamp: warning: ...". Names in it must be escaped already. */
void warn_that(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, for jitlamp_program_options. */
void print_warning(void *context, const char *message);

_Noreturn void run_out_of_memory(void);

static inline void require_memory(bool has_memory)
{
    if (!has_memory)
        run_out_of_memory();
}

/* Exits if standard output cannot be written. */
void flush_output(void);

#endif
