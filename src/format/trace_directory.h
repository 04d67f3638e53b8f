/* The names in a trace's directory, read with no allocation. */
#ifndef JITLAMP_FORMAT_TRACE_DIRECTORY_H
#define JITLAMP_FORMAT_TRACE_DIRECTORY_H

#include "format/trace_store.h"

typedef struct trace_directory {
    /* The entry that directory_next last found. */
    char path[STORE_PATH_BYTES];
    char *name; /* within `path` */
    uint64_t inode;

    int descriptor;
    size_t at;
    size_t end;
    _Alignas(8) char entries[2048];
} trace_directory;

/* What follows the last slash. */
const char *path_name_of(const char *path) INTERNAL(path_name_of);

/* Opens the directory that holds `path`. One that cannot be read has no entries. */
void directory_open(trace_directory *directory, const char *path) INTERNAL(directory_open);
bool directory_next(trace_directory *directory) INTERNAL(directory_next);
void directory_close(trace_directory *directory) INTERNAL(directory_close);

#endif
