/* With %p in the path, each run has a new name, so no later run would meet the companion that a
 * killed one leaves. A run that starts therefore tidies the directory. Under the output lock. */
#ifndef JITLAMP_RUNTIME_TRACE_SWEEP_H
#define JITLAMP_RUNTIME_TRACE_SWEEP_H

#include "format/trace_store.h"

/* Merges the companions that nobody uses, in the directory of `path`. Of those whose traces are
 * gone it keeps only the newest, since a trace may have just been moved elsewhere.
 *
 * Nobody has chosen the default names, so nobody expects a crash loop to fill the disk with them.
 * With `is_default`, it deletes the oldest traces of hosts that never finished, past a limit. */
void sweep_directory(const char *path, bool is_default, const trace_writer *writer)
    INTERNAL(sweep_directory);

#endif
