/* A line of text in the caller's buffer, and the pieces that traces put in one. Signal-safe. */
#ifndef JITLAMP_FORMAT_TRACE_LINE_H
#define JITLAMP_FORMAT_TRACE_LINE_H

#include "base/internal.h"

#include <jitlamp/trace.h>

enum {
    TRACE_LINE_BYTES = 32 << 10 /* holds any event */
};

/* What does not fit is dropped. */
typedef struct trace_line {
    char *at;
    char *end;
} trace_line;

static inline void line_bytes(trace_line *line, const char *bytes, size_t count)
{
    size_t room = (size_t)(line->end - line->at);
    count = count < room ? count : room;
    __builtin_memcpy(line->at, bytes, count);
    line->at += count;
}

static inline void line_string(trace_line *line, const char *string)
{
    line_bytes(line, string, __builtin_strlen(string));
}

static inline void line_fill(trace_line *line, char fill, ptrdiff_t count)
{
    for (; count > 0 && line->at < line->end; count--)
        *line->at++ = fill;
}

/* Writes backwards from `end`, and returns the start. */
static inline char *write_digits(char *end, uint64_t value, unsigned base, const char *digits)
{
    do
        *--end = digits[value % base];
    while (value /= base);
    return end;
}

/* Control characters and bad UTF-8 become \xNN. */
void line_text(trace_line *line, const char *bytes, size_t count) INTERNAL(line_text);
void line_number(trace_line *line, uint64_t value, unsigned width, char fill) INTERNAL(line_number);
void line_duration(trace_line *line, uint64_t nanoseconds) INTERNAL(line_duration);
void line_address(trace_line *line, uint64_t address) INTERNAL(line_address);
/* " at FILE:LINE", or nothing if the file is NULL or the line is 0. */
void line_source(trace_line *line, const char *file, uint32_t number) INTERNAL(line_source);
void line_site(trace_line *line, const jitlamp_site_info *site) INTERNAL(line_site);
/* A row of a table of counts. */
void line_count(trace_line *line, const jitlamp_site_info *site, uint64_t count)
    INTERNAL(line_count);

#endif
