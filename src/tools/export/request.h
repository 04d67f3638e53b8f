/* Which indexes to export, and whom to tell. */
#ifndef JITLAMP_TOOLS_EXPORT_REQUEST_H
#define JITLAMP_TOOLS_EXPORT_REQUEST_H

#include "tools/dwarf/progress.h"

typedef struct export_request {
    const char *path;
    const jitlamp_program_options *program; /* its `warn` is also told what a debugger needs */
    unsigned threads;                       /* 0 for every CPU */
    progress_report progress;
    const char *output; /* the copy that gets the sections, or NULL */
    bool wants_debug_names;
    bool wants_gdb_index;
    bool wants_gdb_cache;
    bool wants_lldb_cache;
    /* Told of each file that has been written. */
    void (*wrote)(const char *what, const char *path);
} export_request;

#endif
