/* The files that a running process has mapped. Its paths may lead elsewhere here, if it has another
 * root, and nowhere at all, if an upgrade has deleted or replaced its files. */
#ifndef JITLAMP_TOOLS_PROCESS_LIVE_FILES_H
#define JITLAMP_TOOLS_PROCESS_LIVE_FILES_H

#include "tools/process/live/target.h"

/* What goes before a path that the process itself would use. NULL if its root is ours. */
const char *live_files_root(const target *target, process *process);

/* For process_backend's open_file. */
jitlamp_status live_files_open(const target *target, process *process, const mapping *first,
                               elf_file **file, jitlamp_error *error);

#endif
