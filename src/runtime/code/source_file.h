/* The paths that descriptions name, each kept once. Callers hold the registry's lock. */
#ifndef JITLAMP_CODE_SOURCE_FILE_H
#define JITLAMP_CODE_SOURCE_FILE_H

#include "base/internal.h"

#include <stddef.h>
#include <stdint.h>

typedef struct source_file {
    struct source_file *next_in_bucket;
    size_t users;
    uint32_t hash;
    uint32_t length;
    uint32_t index_in_unit; /* the writer's, from 1; 0 outside it */
    char path[];
} source_file;

/* Counts a user of `path`. NULL if memory ran out. */
source_file *source_file_acquire(const char *path) INTERNAL(source_file_acquire);
void source_file_release(source_file *file) INTERNAL(source_file_release);

#endif
