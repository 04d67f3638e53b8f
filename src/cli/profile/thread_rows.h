/* The rows of the terminal's table of threads. A build or a shell script runs one program many
 * times, so threads of one name are added up where several processes share a name too. */
#ifndef JITLAMP_CLI_PROFILE_THREAD_ROWS_H
#define JITLAMP_CLI_PROFILE_THREAD_ROWS_H

#include "cli/profile/summary.h"

typedef struct thread_row {
    stack_group group;    /* its number is that of the heaviest of its threads */
    size_t process_count; /* above 1 if it adds up several processes */
    bool has_uncounted;   /* it includes merged threads, whose processes are not known */
} thread_row;

typedef VECTOR(thread_row) thread_rows;

/* The heaviest first. The caller frees the items. */
thread_rows thread_rows_of(const profile_summary *summary);

#endif
