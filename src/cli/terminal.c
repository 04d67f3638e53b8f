#include "cli/terminal.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool terminal_takes_escapes(FILE *stream)
{
    /* fileno would fail on the stream that guard.c puts in place of stdout. */
    int descriptor = stream == stdout ? STDOUT_FILENO : STDERR_FILENO;
    const char *kind = getenv("TERM");
    return !(kind && !strcmp(kind, "dumb")) && isatty(descriptor);
}

static bool takes_colour(FILE *stream)
{
    const char *refusal = getenv("NO_COLOR");
    return !(refusal && *refusal) && terminal_takes_escapes(stream);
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
    static const palette *of_output; /* a report asks at every line */
    if (stream != stdout)
        return takes_colour(stream) ? &coloured : &plain;
    if (!of_output)
        of_output = takes_colour(stream) ? &coloured : &plain;
    return of_output;
}

void end_colour(const char *colour)
{
    if (!*colour)
        return;
    fputs(palette_of(stdout)->end, stdout);
    fflush(stdout); /* or a message on standard error could come out in that colour */
}

void print_in(const char *colour, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs(colour, stdout);
    vprintf(format, arguments);
    end_colour(colour);
    va_end(arguments);
}

void print_heading_line(const char *line)
{
    print_in(palette_of(stdout)->heading, "%s", line);
    putchar('\n');
}
