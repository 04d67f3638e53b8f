/* Names the native code in events, from the files that the trace was made with. A file that has
 * changed since is not used. */
#ifndef JITLAMP_TOOLS_EVENTS_NAMER_H
#define JITLAMP_TOOLS_EVENTS_NAMER_H

#include "tools/events/files.h"

/* Sets `files->namer`, after the files have been opened. It warns as FAULT_NOTE. False when
 * memory has run out. */
bool namer_attach(trace_files *files);

/* Before the files are closed. */
void namer_detach(trace_files *files);

#endif
