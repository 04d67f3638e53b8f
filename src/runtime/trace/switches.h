/* Every switch in the process: those of loaded modules, and those that a JIT has added.
 * Until something is selected, loading a module only puts it on a list. Under the control lock. */
#ifndef JITLAMP_RUNTIME_TRACE_SWITCHES_H
#define JITLAMP_RUNTIME_TRACE_SWITCHES_H

#include "runtime/trace/sites.h"

/* Finds the sites of the modules that have not been read yet. */
jitlamp_status switches_read_modules(jitlamp_error *error) INTERNAL(switches_read_modules);

/* Makes each switch follow its site's actions. */
jitlamp_status switches_set_all(jitlamp_error *error) INTERNAL(switches_set_all);

#endif
