/* Starting and stopping, and the ends of threads and processes. */
#ifndef JITLAMP_RUNTIME_TRACE_LIFETIME_H
#define JITLAMP_RUNTIME_TRACE_LIFETIME_H

#include "base/internal.h"

#include <stddef.h>

/* Once in a process, and with no lock held. */
void lifetime_prepare(void) INTERNAL(lifetime_prepare);

/* For a command's run. Under the control lock, and safe in a site. Neither does anything while the
 * host traces on its own. The first returns 0 or an errno. */
int lifetime_start_for_request(size_t ring_bytes) INTERNAL(lifetime_start_for_request);
void lifetime_stop_for_request(void) INTERNAL(lifetime_stop_for_request);

/* For a plug-in that has passed its calls to this copy, and is about to be unloaded. Lets go of the
 * callbacks and switches that lie in the module with this address. */
void lifetime_forget_module(const void *module) INTERNAL(lifetime_forget_module);

#endif
