#include "tools/crash/gaps.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((format(printf, 2, 0))) static const char *keep(gaps *gaps, const char *format,
                                                              va_list arguments)
{
    char *made;
    int length = vasprintf(&made, format, arguments);
    if (!gaps_got(gaps, length >= 0))
        return "";
    const char *kept = arena_copy(&gaps->memory, made, (size_t)length);
    free(made);
    return gaps_got(gaps, kept) ? kept : "";
}

void gaps_add(gaps *gaps, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (gaps->count < MOST_GAPS)
        gaps->messages[gaps->count] = keep(gaps, format, arguments);
    gaps->count++;
    va_end(arguments);
}

void gaps_add_error(gaps *gaps, const jitlamp_error *error)
{
    if (gaps_got(gaps, error->status != JITLAMP_ERROR_NO_MEMORY))
        gaps_add(gaps, "%s", error->message);
}

const char *gaps_format(gaps *gaps, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *kept = keep(gaps, format, arguments);
    va_end(arguments);
    return kept;
}
