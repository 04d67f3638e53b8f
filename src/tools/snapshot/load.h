/* Chooses a file's reader by its first bytes, and runs it. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_LOAD_H
#define JITLAMP_TOOLS_SNAPSHOT_LOAD_H

#include "tools/snapshot/formats/format.h"

/* See format's `read`. On success, `*chosen` is the file's format. */
jitlamp_status format_load(const char *path, const jitlamp_snapshot_options *options, graph *graph,
                           rules *rules, const format **chosen, jitlamp_error *error);

#endif
