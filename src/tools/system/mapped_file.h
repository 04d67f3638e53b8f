/* A mapped file, and whether it still holds what it held.
 *
 * `cp` overwrites a file in place. A mapping of it then shows the new bytes among results that came
 * from the old ones, and a read past the new end raises SIGBUS. So a reader checks its mappings
 * before it starts, to avoid the signal, and again before it hands over a result. A file that was
 * renamed, replaced by renaming or deleted has not changed. */
#ifndef JITLAMP_TOOLS_SYSTEM_MAPPED_FILE_H
#define JITLAMP_TOOLS_SYSTEM_MAPPED_FILE_H

#include <jitlamp/base.h>

#include <sys/stat.h>

/* Differs after any change to a file. All zeros for a file that is not there. */
typedef struct file_stamp {
    uint64_t device;
    uint64_t inode;
    uint64_t size;
    int64_t modified; /* in nanoseconds */
    int64_t changed;
} file_stamp;

file_stamp file_stamp_from(const struct stat *status);
file_stamp file_stamp_of(const char *path);

/* A second change within one tick of the file system's clock would leave a stamp as it is. This
 * lets the tick pass, so call it before reading the file. False if that would take too long. */
bool file_stamp_settle(const file_stamp *stamp);

typedef struct mapped_file mapped_file;

/* Maps the whole file that `stamp` describes. NULL, with errno, after a failure. */
mapped_file *mapped_file_create(int descriptor, file_stamp stamp, const char *path);
void mapped_file_destroy(mapped_file *mapped);

const uint8_t *mapped_file_bytes(const mapped_file *mapped);
const file_stamp *mapped_file_stamp(const mapped_file *mapped);

/* JITLAMP_ERROR_BAD_FILE if the file has changed. Costs one system call. Thread-safe. */
jitlamp_status mapped_file_check(mapped_file *mapped, jitlamp_error *error);

typedef enum mapped_files_scope {
    MAPPED_ALL,
    /* For frequent checks, which must not cost a system call for each of thousands of files: the
     * first hundred or so, and any other that was opened or checked since the last such call. */
    MAPPED_IN_USE
} mapped_files_scope;

/* A command has one job, which any changed file spoils. After mapped_files_watch,
 * mapped_files_check covers every mapping of the process, and those passed to mapped_file_retire.
 * Before it, as in a library whose host may have many jobs, mapped_files_check always succeeds. */
void mapped_files_watch(void);
jitlamp_status mapped_files_check(mapped_files_scope scope, jitlamp_error *error);

/* mapped_file_destroy, for a file from which results have been taken. */
void mapped_file_retire(mapped_file *mapped);

/* For a handler of SIGBUS. If the address is in a mapping, zeros replace the rest of that mapping,
 * its checks fail from now on, and the result is true. */
bool mapped_files_absorb_fault(const void *address);

#endif
