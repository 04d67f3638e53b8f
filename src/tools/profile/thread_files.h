/* A sampled thread's files in /proc. To open and close one costs about as much as to read it, so
 * they are kept open for as long as there are descriptors to spare. An open file stays with its
 * thread, even when the id is given to another. */
#ifndef JITLAMP_TOOLS_PROFILE_THREAD_FILES_H
#define JITLAMP_TOOLS_PROFILE_THREAD_FILES_H

#include "tools/process/live/task.h"

typedef enum thread_file {
    THREAD_SCHEDSTAT, /* the only one that is read while the thread sleeps */
    THREAD_STAT,
    THREAD_STATUS,
    THREAD_SCHED,
    THREAD_CHILDREN,
    THREAD_FILE_COUNT
} thread_file;

/* One for all threads. Begin with `left` set. */
typedef struct file_budget {
    size_t left;
    int lent; /* the last descriptor that could not be kept, or 0 */
} file_budget;

/* Begin with the first two set. */
typedef struct thread_files {
    task task;
    file_budget *budget;
    int descriptors[THREAD_FILE_COUNT]; /* 0 for one that is not kept */
} thread_files;

/* A descriptor that lasts until the next call for any thread, or -1 with errno set. */
int thread_files_get(thread_files *files, thread_file file);

/* Closes `first`, and those after it. */
void thread_files_close(thread_files *files, thread_file first);

void file_budget_release(file_budget *budget);

#endif
