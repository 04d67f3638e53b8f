/* A file that perf finds by the process's id. It is only added to, by whole records, so it is
 * readable whenever the host is killed. Callers hold the registry's lock. */
#ifndef JITLAMP_JIT_PERF_FILE_H
#define JITLAMP_JIT_PERF_FILE_H

#include "base/descriptor.h"
#include "runtime/code/function.h"

#include <limits.h>
#include <sys/types.h>

typedef struct perf_file perf_file;

typedef struct perf_format {
    const char *prefix; /* of the name, before the id */
    const char *suffix;
    /* Each returns 0 or an errno. `begin` may be NULL. */
    int (*begin)(perf_file *file);
    int (*write)(perf_file *file, const code_function *function);
} perf_format;

struct perf_file {
    const perf_format *format;
    bool is_open;
    int descriptor;
    pid_t process;
    dev_t device;
    ino_t inode;
    uint64_t size;
    char directory[PATH_MAX];
};

/* Opens the file and writes every function. */
jitlamp_status perf_file_start(perf_file *file, const perf_format *format, const char *directory,
                               jitlamp_error *error) INTERNAL(perf_file_start);
void perf_file_stop(perf_file *file) INTERNAL(perf_file_stop);

/* In the child of a fork, this starts the child's own file. A failure goes to the next flush. */
void perf_file_add(perf_file *file, const code_function *function) INTERNAL(perf_file_add);

/* For a format: all of the parts, or none. Returns 0 or an errno. */
int perf_file_append(perf_file *file, struct iovec *parts, int count) INTERNAL(perf_file_append);

/* For a format: the function's name as one line of printable text. */
void perf_write_name(buffer *out, const code_function *function) INTERNAL(perf_write_name);

#endif
