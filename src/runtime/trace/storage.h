/* Memory for the tables of sites. It comes from the host's allocator, except while a site carries
 * out a request: that site may be inside the allocator, so it maps its own. Under the control lock.
 */
#ifndef JITLAMP_RUNTIME_TRACE_STORAGE_H
#define JITLAMP_RUNTIME_TRACE_STORAGE_H

#include "base/internal.h"

#include <stdbool.h>
#include <stddef.h>

void storage_avoid_allocator(bool avoids) INTERNAL(storage_avoid_allocator);

/* Aligned to 8 bytes. A small block that a site has made is never reused, so these suit only what
 * lasts long, or grows by doubling. */
void *storage_allocate(size_t bytes) INTERNAL(storage_allocate);
void storage_release(void *block) INTERNAL(storage_release); /* takes NULL */

#endif
