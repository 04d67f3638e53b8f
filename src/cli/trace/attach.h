/* `jitlamp trace record -p`: traces a process that is already running. */
#ifndef JITLAMP_CLI_TRACE_ATTACH_H
#define JITLAMP_CLI_TRACE_ATTACH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A selection is NULL for nothing. */
typedef struct attach_options {
    uint32_t process_id;
    const char *path; /* gets the recorded sites, if there are any */
    const char *recorded;
    const char *printed;
    const char *counted;
    const char *stacked;
    uint64_t nanoseconds; /* UINT64_MAX for no end */
    size_t ring_bytes;
    bool is_stream;
    bool is_forced;
} attach_options;

/* Returns the exit status. */
int trace_attach(const attach_options *options);

#endif
