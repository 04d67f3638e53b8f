/* The memory of a process that is running again. The stacks come from the copies that were taken
 * while each thread held still. Any other page is read when it is first needed and then kept, so
 * that an address always gives the same bytes. */
#ifndef JITLAMP_TOOLS_PROCESS_LIVE_MEMORY_H
#define JITLAMP_TOOLS_PROCESS_LIVE_MEMORY_H

#include "containers/map.h"
#include "tools/process/live/target.h"

/* All zeros to begin. */
typedef struct live_memory {
    input records;                      /* from capture_threads */
    VECTOR(struct copied_range) copies; /* by address, with no overlap */
    map pages;                          /* from an address to its bytes */
    map views;                          /* from a thread's id to the copies that are its alone */
    bool has_changed;                   /* the process has exited or called exec */
    bool expects_change;                /* so that is no cause for a warning */
} live_memory;

/* Makes the process's threads, and the copies, from `records`. False when memory has run out. */
bool live_memory_take_records(live_memory *memory, process *process);

size_t live_memory_read(live_memory *memory, const target *target, process *process,
                        uint64_t address, void *bytes, size_t count);

/* See live_system_g. */
uint64_t live_memory_system_g(const live_memory *memory, const thread *thread);

/* Leaves it all zeros. */
void live_memory_release(live_memory *memory);

#endif
