#include "cli/messages.h"

#include "cli/command.h"
#include "cli/guard.h"
#include "cli/terminal.h"
#include "tools/system/escape.h"

#include <stdarg.h>
#include <stdio.h>

int complain(const char *format, ...)
{
    guard_check(); /* a file that has changed looks damaged, and that would be the wrong cause */
    va_list arguments;
    va_start(arguments, format);
    char *raw;
    int length = vasprintf(&raw, format, arguments);
    va_end(arguments);
    text escaped = {0};
    require_memory(length >= 0 && escape_append(&escaped, raw));
    const palette *colours = palette_of(stderr);
    fprintf(stderr, "%sjitlamp:%s %s\n", colours->bad, colours->end, escaped.items);
    free(escaped.items);
    free(raw);
    return EXIT_BAD_INPUT;
}

void print_warning(void *context, const char *message)
{
    (void)context;
    guard_check();
    /* On a terminal, the line may hold the progress report. */
    const char *erase = terminal_takes_escapes(stderr) ? "\r\033[K" : "";
    const palette *colours = palette_of(stderr);
    fprintf(stderr, "%s%sjitlamp: warning:%s %s\n", erase, colours->warning, colours->end, message);
}

void warn_that(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message;
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    require_memory(length >= 0);
    print_warning(NULL, message);
    free(message);
}

void run_out_of_memory(void)
{
    fputs("jitlamp: out of memory\n", stderr);
    exit(EXIT_BAD_INPUT);
}

void flush_output(void)
{
    if (fflush(stdout) || ferror(stdout))
        exit(complain("cannot write the output: %m"));
}
