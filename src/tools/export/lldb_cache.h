/* lldb's own index, in the form that the user's lldb keeps in its cache. */
#ifndef JITLAMP_TOOLS_EXPORT_LLDB_CACHE_H
#define JITLAMP_TOOLS_EXPORT_LLDB_CACHE_H

#include "tools/export/lldb_key.h"
#include "tools/export/request.h"

typedef struct lldb_cache {
    unsigned version; /* of lldb */
    lldb_key key;
    text bytes;
} lldb_cache;

/* `cache` is all zeros. Release it whatever the result. */
jitlamp_status lldb_cache_build(lldb_cache *cache, program *program, const export_request *request,
                                jitlamp_error *error);
/* Writes to $XDG_CACHE_HOME/lldb/IndexCache, and tells the request of each entry. */
jitlamp_status lldb_cache_write(const lldb_cache *cache, program *program,
                                const export_request *request, jitlamp_error *error);
void lldb_cache_release(lldb_cache *cache);

#endif
