/* gdb's index cache: one file for each build id, which holds what .gdb_index would. */
#ifndef JITLAMP_TOOLS_EXPORT_GDB_CACHE_H
#define JITLAMP_TOOLS_EXPORT_GDB_CACHE_H

#include "tools/export/request.h"

/* Fails if gdb could not find the program in its cache. */
jitlamp_status gdb_cache_check(const program *program, jitlamp_error *error);

jitlamp_status gdb_cache_write(program *program, const export_request *request, const text *index,
                               jitlamp_error *error);

#endif
