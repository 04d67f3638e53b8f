#include "support/require.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static char context[256];

void require_failed(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: not true: %s\n    %s\n", file, line, condition, context);
    abort();
}

void require_context(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
}
