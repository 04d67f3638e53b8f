/* Finding the orphans of a process that the profiler did not start.
 *
 * A command's orphans are adopted by the keeper. Those of any other process go to one of its
 * ancestors, and the kernel keeps no record of where they came from. So each process that is new on
 * the machine is examined. It is followed if its process group or its session shows that it
 * belongs to the family. If it only may, it is noted for a warning.
 *
 * A process may also end before it can be examined. All that is left of it then is a gap among the
 * ids, and what it has added to the counts of the ancestor that waited for it. */
#ifndef JITLAMP_TOOLS_PROFILE_ORPHANS_H
#define JITLAMP_TOOLS_PROFILE_ORPHANS_H

#include "tools/profile/family.h"

typedef struct orphan_search {
    uint32_t target;
    int load_file; /* /proc/loadavg, which ends with the newest id */
    /* Each id is examined twice, and these are the last of each pass. The first pass finds a
     * process that lives only briefly. But a process has its id a moment before it appears in
     * /proc, and may leave its session a moment after. */
    uint32_t examined_once;
    uint32_t examined_twice;
    bool has_gap;          /* a process or a thread has ended before its second pass */
    uint64_t first_faults; /* of the children that the target's ancestors had waited for */
    bool may_have_missed;  /* there is a gap, and an ancestor has waited for another child */
    uint32_t doubtful;     /* the first process that may be an orphan of the family, or 0 */
    char doubtful_name[THREAD_NAME_BYTES];
} orphan_search;

orphan_search orphan_search_begin(uint32_t target);

/* Every few milliseconds. */
void orphan_search_continue(orphan_search *search, family *family);

/* Examines the last ids. The findings stay. */
void orphan_search_end(orphan_search *search, family *family);

#endif
