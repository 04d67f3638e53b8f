/* Java's .hprof, as HotSpot writes it. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_HPROF_READER_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_HPROF_READER_H

#include "tools/snapshot/formats/format.h"

extern const format hprof_format;

#endif
