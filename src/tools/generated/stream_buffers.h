/* What a process has written with glibc's stdio, and has not yet flushed. A runtime that buffers
 * its jitdump, as V8 does, has its newest functions there, and those are often the hottest. */
#ifndef JITLAMP_TOOLS_GENERATED_STREAM_BUFFERS_H
#define JITLAMP_TOOLS_GENERATED_STREAM_BUFFERS_H

#include "tools/process/modules.h"

enum {
    MOST_STREAM_BUFFERS = 16
};

/* Copies the bytes that wait in each stream but the standard three, and returns the number of
 * copies. They are in the arena of the look. */
size_t stream_buffers_copy(modules *modules, cursor copies[MOST_STREAM_BUFFERS]);

#endif
