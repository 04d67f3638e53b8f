/* What a process has written with glibc's stdio, and has not yet flushed. A runtime that buffers
 * its perf map, or its jitdump as V8 does, has its newest functions there, and those are often the
 * hottest. */
#ifndef JITLAMP_TOOLS_GENERATED_STREAM_BUFFERS_H
#define JITLAMP_TOOLS_GENERATED_STREAM_BUFFERS_H

#include "tools/process/modules.h"

enum {
    MOST_STREAM_BUFFERS = 16
};

/* Copies the bytes that wait in each stream but the standard three, and returns the number of
 * copies. They are in the arena of the look. */
size_t stream_buffers_copy(modules *modules, cursor copies[MOST_STREAM_BUFFERS]);

/* The address of the stream that has this descriptor, or 0. */
uint64_t stream_find(modules *modules, int descriptor);

/* A copy of the bytes that wait in that one stream. It is empty if they were flushed meanwhile. */
cursor stream_copy_buffer(process *process, uint64_t address, int descriptor);

#endif
