/* The one place that decides whether output gets colour, or a line of progress. */
#ifndef JITLAMP_CLI_TERMINAL_H
#define JITLAMP_CLI_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

/* Whether `stream`, which is stdout or stderr, goes to a terminal that is not dumb. */
bool terminal_takes_escapes(FILE *stream);

/* Escape sequences to put around text. They take no columns, so they go outside of any padding. */
typedef struct palette {
    const char *heading;
    const char *bad; /* an error, or a finding */
    const char *warning;
    const char *good;
    const char *own; /* the user's own code */
    const char *end;
} palette;

/* All its strings are empty unless the stream takes escapes, and NO_COLOR is unset or empty. */
const palette *palette_of(FILE *stream);

/* Prints the line of a table's headings, or another heading, to standard output. */
void print_heading_line(const char *line);

/* Ends a colour that was printed to standard output, unless it is empty. */
void end_colour(const char *colour);

/* As printf, in one of the colours of palette_of(stdout). */
void print_in(const char *colour, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
