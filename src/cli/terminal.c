#include "cli/terminal.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool terminal_takes_escapes(FILE *stream)
{
    /* fileno would fail on the stream that guard.c puts in place of stdout. */
    int descriptor = stream == stdout ? STDOUT_FILENO : stream == stderr ? STDERR_FILENO : -1;
    const char *kind = getenv("TERM");
    return kind && *kind && strcmp(kind, "dumb") != 0 && isatty(descriptor);
}

const palette *palette_of(FILE *stream)
{
    static const palette plain = {"", "", "", "", "", ""};
    static const palette coloured = {.heading = "\033[1m",
                                     .bad = "\033[1;31m",
                                     .warning = "\033[33m",
                                     .good = "\033[32m",
                                     .own = "\033[36m",
                                     .end = "\033[0m"};
    const char *refusal = getenv("NO_COLOR");
    return !(refusal && *refusal) && terminal_takes_escapes(stream) ? &coloured : &plain;
}

void print_in(const char *colour, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs(colour, stdout);
    vprintf(format, arguments);
    if (*colour)
        fputs(palette_of(stdout)->end, stdout);
    va_end(arguments);
}
