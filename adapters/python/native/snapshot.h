/* Writes one snapshot. The caller holds the GIL, which is what keeps the heap still. */
#ifndef JITLAMP_PYTHON_SNAPSHOT_H
#define JITLAMP_PYTHON_SNAPSHOT_H

#include "layout.h"

#include <jitlamp/heap.h>

/* Sets no exception. After JITLAMP_ERROR_SYSTEM, errno has the cause. */
jitlamp_status snapshot_write(const char *path, bool omits_strings, jitlamp_error *error);

#endif
