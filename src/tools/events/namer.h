/* Names the native code in events, from the files that the trace was made with. A file that has
 * changed since is not used. */
#ifndef JITLAMP_TOOLS_EVENTS_NAMER_H
#define JITLAMP_TOOLS_EVENTS_NAMER_H

#include "tools/events/files.h"

/* Where to look for a file. Each may be NULL, and must last as long as the namer. */
typedef struct namer_paths {
    const char *sysroot; /* goes before each path in the trace */
    const char *program; /* a file that may be one of them, by its build id */
    const char *const *debug_directories;
} namer_paths;

/* Sets `files->namer`, after the files have been opened. It warns as FAULT_NOTE. False when
 * memory has run out. */
bool namer_attach(trace_files *files, namer_paths paths);

/* Before the files are closed. */
void namer_detach(trace_files *files);

#endif
