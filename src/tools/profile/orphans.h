/* Finding the orphans of a process that the profiler did not start.
 *
 * A command's orphans are adopted by the keeper. Those of any other process go to one of its
 * ancestors, and the kernel keeps no record of where they came from. So each process that is new on
 * the machine is examined once. It is followed if its process group or its session shows that it
 * belongs to the family. If it only may, it is noted for a warning. */
#ifndef JITLAMP_TOOLS_PROFILE_ORPHANS_H
#define JITLAMP_TOOLS_PROFILE_ORPHANS_H

#include "tools/profile/family.h"

typedef struct orphan_search {
    uint32_t target;
    /* The ids that are examined are those of the interval before the last, since a process has its
     * id a moment before it appears in /proc. */
    uint32_t examined_id;
    uint32_t newest_id;
    uint32_t doubtful; /* the first process that may be an orphan of the family, or 0 */
    char doubtful_name[THREAD_NAME_BYTES];
} orphan_search;

orphan_search orphan_search_begin(uint32_t target);

/* Every few milliseconds. */
void orphan_search_continue(orphan_search *search, family *family);

#endif
