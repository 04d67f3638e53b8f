/* Fetching memory into the CPU's cache, a little before it is read. Any address will do. */
#ifndef JITLAMP_CONTAINERS_PREFETCH_H
#define JITLAMP_CONTAINERS_PREFETCH_H

#include <stddef.h>
#include <stdint.h>

static inline void prefetch(const void *base, ptrdiff_t offset)
{
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)offset));
    /* gcc drops the calls of a function that does nothing but prefetch. */
    __asm__ volatile("");
}

/* C++ names run to hundreds of bytes. */
static inline void prefetch_text(const char *text)
{
    for (ptrdiff_t offset = 0; offset < 256; offset += 64)
        prefetch(text, offset);
}

#endif
