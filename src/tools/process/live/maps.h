/* The regions and mappings of a running process. */
#ifndef JITLAMP_TOOLS_PROCESS_LIVE_MAPS_H
#define JITLAMP_TOOLS_PROCESS_LIVE_MAPS_H

#include "tools/process/live/target.h"

/* Replaces the process's regions, mappings and memory size, unless it fails. `main_stack` gets the
 * last word of the first thread's stack, or 0. */
jitlamp_status maps_read(target *target, process *process, uint64_t *main_stack,
                         jitlamp_error *error);

/* The link in /proc to a mapping's file. Anyone who may trace the process can read the link, but it
 * takes CAP_CHECKPOINT_RESTORE or CAP_SYS_ADMIN to follow it. */
task_path maps_link_to(const target *target, const mapping *mapping);

#endif
