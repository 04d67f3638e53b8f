/* lldb's own index, in the form that lldb 19 keeps in its cache. */
#ifndef JITLAMP_TOOLS_EXPORT_LLDB_CACHE_H
#define JITLAMP_TOOLS_EXPORT_LLDB_CACHE_H

#include "tools/export/request.h"

/* Writes to $XDG_CACHE_HOME/lldb/IndexCache, and tells the request of each entry. */
jitlamp_status lldb_cache_write(program *program, const export_request *request,
                                jitlamp_error *error);

#endif
