/* Every allocation of the library, through the host's allocator. */
#ifndef JITLAMP_BASE_MEMORY_H
#define JITLAMP_BASE_MEMORY_H

#include "base/internal.h"

#include <stddef.h>

void *memory_allocate(size_t bytes) INTERNAL(memory_allocate);
void memory_release(void *block) INTERNAL(memory_release); /* takes NULL */

/* glibc sets small freed blocks aside, and coalesces all of them within the next large allocation.
 * After a million frees, that one takes tens of milliseconds. A caller that frees many blocks calls
 * this for each, under its lock, and the work is then done in small amounts. */
void memory_coalesce_at_times(void) INTERNAL(memory_coalesce_at_times);

/* libc's memcpy. In a file that is compiled for size, gcc would inline a far slower one. */
void *memory_copy(void *to, const void *from, size_t bytes) INTERNAL(memory_copy);

#endif
