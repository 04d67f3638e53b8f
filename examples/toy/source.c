#include "source.h"

#include "array.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXIT_BAD_INPUT = 2
};

void source_read(source *source, const char *path)
{
    *source = (struct source){.path = path};
    FILE *file = fopen(path, "r");
    if (!file)
        fail("cannot read %s: %s", path, strerror(errno));
    /* This reads all of a text file. Any other ends at a zero byte, which the lexer reports. */
    size_t capacity = 0;
    ssize_t length = getdelim(&source->text, &capacity, '\0', file);
    if (length < 0 && !feof(file))
        fail("cannot read %s: %s", path, strerror(errno));
    fclose(file);
    if (length < 0) {
        free(source->text);
        source->text = allocated(strdup(""));
    } else {
        source->length = (size_t)length;
    }

    source->absolute_path = realpath(path, NULL);
    if (!source->absolute_path) /* a pipe */
        source->absolute_path = allocated(strdup(path));
}

void source_release(source *source)
{
    free(source->absolute_path);
    free(source->text);
}

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("toy: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(EXIT_BAD_INPUT);
}

void fail_at(position at, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s:%u:%u: ", at.source->path, at.line, at.column);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(EXIT_BAD_INPUT);
}
