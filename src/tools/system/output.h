/* A file that is written beside its target and then renamed, so that an interrupted run leaves the
 * old one whole. Only its owner may read it, since traces, heaps and caches hold secrets. */
#ifndef JITLAMP_TOOLS_SYSTEM_OUTPUT_H
#define JITLAMP_TOOLS_SYSTEM_OUTPUT_H

#include <jitlamp/base.h>

#include <sys/types.h>

typedef struct output {
    int descriptor;
    char *path;
    char *draft; /* NULL once it is committed */
} output;

/* After a success, call output_close. */
jitlamp_status output_create(output *output, const char *path, jitlamp_error *error);

/* A file with no name, for where nothing may be stored. */
jitlamp_status output_create_in_memory(output *output, jitlamp_error *error);

/* Safe from many threads. */
jitlamp_status output_write(const output *output, uint64_t offset, const void *bytes, size_t count,
                            jitlamp_error *error);

/* In a command, it fails if an input has been overwritten. */
jitlamp_status output_commit(output *output, jitlamp_error *error);

/* Deletes the file unless it was committed. */
void output_close(output *output);

/* A whole file at once. */
jitlamp_status output_save_private(const char *path, const void *bytes, size_t count,
                                   jitlamp_error *error);

/* As `mkdir -p`, for the user alone. */
jitlamp_status output_make_directories(const char *path, jitlamp_error *error);

#endif
