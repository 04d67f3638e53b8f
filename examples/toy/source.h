/* Source files, places in them, and errors. The first error ends the program with status 2. */
#ifndef TOY_SOURCE_H
#define TOY_SOURCE_H

#include <stddef.h>
#include <stdint.h>

typedef struct source {
    const char *path;    /* as the user wrote it */
    char *absolute_path; /* for a debugger, which may run in another directory */
    char *text;          /* followed by a zero byte */
    size_t length;
} source;

typedef struct position {
    const source *source;
    uint32_t line;
    uint32_t column; /* in bytes, from 1 */
} position;

void source_read(source *source, const char *path);
void source_release(source *source);

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void fail_at(position at, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
