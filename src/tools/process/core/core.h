/* A dead process, from its core file. One that is cut short opens all the same, since the kernel
 * writes the notes first. */
#ifndef JITLAMP_TOOLS_PROCESS_CORE_CORE_H
#define JITLAMP_TOOLS_PROCESS_CORE_CORE_H

#include "tools/process/process.h"

/* The file may be compressed, or a pipe; a `path` of "-" is standard input. `sysroot`, unless it is
 * NULL, goes before each path that the core names. */
jitlamp_status core_open(process *process, const char *path, const char *sysroot,
                         jitlamp_error *error);

#endif
