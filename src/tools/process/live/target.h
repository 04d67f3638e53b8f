/* Finding a running process and getting permission to read it, or saying why that fails. */
#ifndef JITLAMP_TOOLS_PROCESS_LIVE_TARGET_H
#define JITLAMP_TOOLS_PROCESS_LIVE_TARGET_H

#include "tools/process/live/task.h"

typedef struct target {
    /* A thread through which /proc shows the process. It is not the first if that has ended. */
    task task;
    uint64_t start_ticks;
    VECTOR(uint64_t) threads; /* their ids, in order */
    /* Its `mem` file, which stays with the program that it was running: after an exit or an exec,
     * that reads as empty. */
    int memory;
    arena paths; /* of its mappings, as they were last read */
} target;

/* `id` may be that of any of its threads. It fills in the process's ids, user, times, command
 * and auxiliary vector. Close it whatever the result. */
jitlamp_status target_open(target *target, process *process, uint32_t id, jitlamp_error *error);
void target_close(target *target);

/* Whether the process has neither exited nor called exec since it was opened. */
bool target_is_unchanged(const target *target);

/* The same as a status. */
jitlamp_status target_check_unchanged(const target *target, jitlamp_error *error);

/* Appends the whole of one of its files in /proc, through another thread if `task` has ended. */
jitlamp_status target_read(target *target, const char *name, text *contents, jitlamp_error *error);

#endif
