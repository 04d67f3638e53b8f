/* The scanner of a huge JSON array of whole numbers. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_V8_NUMBERS_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_V8_NUMBERS_H

#include "tools/snapshot/formats/scan.h"

/* Is given each run of numbers, and the index of its first in the array. Calls come from several
 * threads at once, in any order. */
typedef void numbers_sink(void *context, uint64_t first, const uint64_t *numbers, size_t count);

/* Reads through the closing bracket. `count` is set if the array is cut short, too. */
scan_result numbers_scan(source *source, unsigned workers, numbers_sink *sink, void *context,
                         uint64_t *count);

#endif
