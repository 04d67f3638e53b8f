/* A file that a runtime writes for perf: a perf map or a jitdump. Only its name, which has the
 * process's id, ties it to the process. Ids are used again, and anyone can leave a file in /tmp, so
 * a file is opened only if its owner and its times agree with the process's.
 *
 * It is read through a window, and never mapped: it may be huge, and its writer may truncate it. */
#ifndef JITLAMP_TOOLS_GENERATED_PERF_FILE_H
#define JITLAMP_TOOLS_GENERATED_PERF_FILE_H

#include "tools/process/process.h"

enum {
    PERF_FILE_WINDOW = 64 << 10
};

/* All zeros is a closed one. */
typedef struct perf_file {
    const char *path;      /* as the process has it; NULL if there is no such file */
    const char *refusal;   /* why it is not used, in words that follow its path; or NULL */
    bool is_held;          /* the process has it open or mapped */
    bool is_newer;         /* than the core, so it also describes code that came later */
    bool may_predate_exec; /* it may have been last written by the process's program before */
    int own_descriptor;    /* the process's, if a live one has it open; or 0 */
    int descriptor;
    uint64_t size;       /* with the tail */
    cursor tail;         /* what its writer has not yet flushed */
    uint64_t read_end;   /* where its reader is to go on, once it has grown */
    uint64_t last_bytes; /* a hash of the last that it had when it was measured */
    uint8_t *window;     /* NULL unless it is open */
    uint64_t window_offset;
    size_t window_size;
} perf_file;

/* Opens the file at a path in the process. False if there is none, or it is refused. */
bool perf_file_open(perf_file *file, process *process, const char *path);

/* Opens the file of this name in the directory of a core, where it may have been put with it. */
bool perf_file_open_beside_core(perf_file *file, process *process, const char *name);

/* Opens the file of this name, in any directory, that a live process has a descriptor for. That
 * also reaches one that was deleted. */
bool perf_file_open_held(perf_file *file, process *process, const char *name);

/* Takes the descriptor over, and makes no checks. */
bool perf_file_adopt(perf_file *file, process *process, const char *path, int descriptor);

/* Closes the file, keeps the reason, and is false. */
bool perf_file_refuse(perf_file *file, const char *reason);
void perf_file_close(perf_file *file);

typedef enum file_change {
    FILE_IS_SAME,
    FILE_HAS_GROWN, /* and has lost its tail */
    FILE_IS_REWRITTEN
} file_change;

/* Whether `own_descriptor` would not have outlived an exec. */
bool perf_file_closes_on_exec(const perf_file *file, process *process);

/* Whether the file itself, without its tail, ends with these bytes. */
bool perf_file_ends_with(const perf_file *file, cursor bytes);

/* Takes its present size. */
file_change perf_file_measure(perf_file *file);

/* Makes these bytes its tail, in the place of any other. */
void perf_file_set_tail(perf_file *file, cursor tail);

/* The bytes from `offset` on: at least `wanted` of them, unless the file or the window is too
 * short for that. They last until the next read. */
cursor perf_file_read(perf_file *file, uint64_t offset, size_t wanted);

#endif
