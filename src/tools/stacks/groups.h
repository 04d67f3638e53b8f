/* A server has many idle threads with one stack, which would bury the few that matter. So threads
 * whose stacks are alike are put in one group, and the rare stacks come first. */
#ifndef JITLAMP_TOOLS_STACKS_GROUPS_H
#define JITLAMP_TOOLS_STACKS_GROUPS_H

#include "tools/stacks/report.h"

typedef struct thread_group {
    const uint32_t *threads; /* indices among the process's, in the order of their ids */
    size_t count;
} thread_group;

/* They last as long as the report. */
typedef struct thread_groups {
    /* The first has the process's first thread, which is alone if it got the signal. The rest are
     * in rising order of size. */
    const thread_group *groups;
    size_t count;
    const uint32_t *group_of; /* for each thread */
} thread_groups;

/* False when memory has run out. */
bool thread_groups_make(report *report, thread_groups *made);

#endif
