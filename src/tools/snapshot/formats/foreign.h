/* Files that people may take for heap snapshots, and that jitlamp does not read. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_FOREIGN_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_FOREIGN_H

#include <stddef.h>
#include <stdint.h>

/* What a file that begins with these bytes is, and what to do with it. NULL if it is not known. */
const char *foreign_format_of(const uint8_t *start, size_t size);

#endif
