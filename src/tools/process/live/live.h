/* A running process as a `process`. A capture takes each thread's registers and stack, and changes
 * nothing that the process does; docs/stacks.md says how. When it returns, every thread is
 * running again.
 *
 * It installs no signal handler, and takes neither a SIGCHLD nor an exit status from its caller.
 * tracer.h says when the caller may get SIGCHLDs that it did not expect. */
#ifndef JITLAMP_TOOLS_PROCESS_LIVE_LIVE_H
#define JITLAMP_TOOLS_PROCESS_LIVE_LIVE_H

#include "containers/map.h"
#include "tools/process/live/stack_copy.h"
#include "tools/system/input.h"

/* `id` may be that of any thread, and the process may be the caller's own. `sysroot`, which may be
 * NULL, takes the place of the process's root. No thread is stopped. Close the process whatever the
 * result. */
jitlamp_status live_open(process *process, uint32_t id, const char *sysroot, jitlamp_error *error);

/* Gives an open process its threads, once. Memory that was read before is read afresh. A thread
 * that waits for a futex or a file lock is read without a stop, unless its id is in `incomplete`.
 * That and `reader` may be NULL. */
jitlamp_status live_capture(process *process, const thread_reader *reader, const map *incomplete,
                            jitlamp_error *error);

/* Whether a thread would have been stopped, had it been in `incomplete`. */
bool live_was_left_in_queue(const thread *thread);

/* The address of the g of a Go thread's system stack. 0 unless that, the thread's m, its
 * goroutine's g and that one's stack were copied with the thread, and so are read from its point of
 * view. */
uint64_t live_system_g(const process *process, const thread *thread);

/* The rest is for a sampler, which takes one thread at a time with a probe of its own. */

/* Ends the last look: the process has no threads, and its memory is read afresh. */
void live_forget(process *process);

/* Whether the process still runs the program with which it was opened. */
bool live_is_unchanged(const process *process);

/* A number that changes with the sizes of the process's regions, and is far quicker to read. */
uint64_t live_sum_of_regions(const process *process);

/* Reads the regions and the mappings again. False if the process has gone. */
bool live_read_regions(process *process);

/* Whether a mapping's addresses still hold the file of that path. */
bool live_has_mapping(const process *process, const mapping *mapping);

/* Makes a copy ready for the threads of this process. `reader` may be NULL. */
void live_aim_copy(const process *process, const thread_reader *reader, stack_copy *copy);

/* What a copy holds of a thread, as one block. Its data is NULL when memory has run out. */
input live_pack(const thread *thread, const stack_copy *copy);

/* Begins a look that has only the thread in that block, which it takes over. NULL when memory has
 * run out. */
thread *live_unpack(process *process, input packed);

#endif
