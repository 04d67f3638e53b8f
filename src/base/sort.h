/* Sorting in place. qsort will not do: glibc's allocates, behind the host's allocator. */
#ifndef JITLAMP_BASE_SORT_H
#define JITLAMP_BASE_SORT_H

#include "base/range_map.h"

/* By start address, in linear time if they are in order already. */
void sort_ranges(const range_node **ranges, size_t count) INTERNAL(sort_ranges);

#endif
