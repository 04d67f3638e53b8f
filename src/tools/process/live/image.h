/* An ELF file rebuilt from a process's memory, for a library that can no longer be opened. The
 * loaded segments have its code, its unwind table and its build id, and the dynamic section leads
 * to its exported symbols. Section headers are not loaded, so new ones are made. */
#ifndef JITLAMP_TOOLS_PROCESS_LIVE_IMAGE_H
#define JITLAMP_TOOLS_PROCESS_LIVE_IMAGE_H

#include "tools/process/loaded_headers.h"

/* `start` is the address of its ELF header. False if its memory cannot be read, or ours has run
 * out. */
bool image_rebuild(process *process, uint64_t start, const loaded_headers *headers, input *image);

#endif
