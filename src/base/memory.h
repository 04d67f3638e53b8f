/* Every allocation of the library, through the host's allocator. */
#ifndef JITLAMP_BASE_MEMORY_H
#define JITLAMP_BASE_MEMORY_H

#include "base/internal.h"

#include <stddef.h>

void *memory_allocate(size_t bytes) INTERNAL(memory_allocate);
void memory_release(void *block) INTERNAL(memory_release); /* takes NULL */

/* libc's memcpy. In a file that is compiled for size, gcc would inline a far slower one. */
void *memory_copy(void *to, const void *from, size_t bytes) INTERNAL(memory_copy);

#endif
