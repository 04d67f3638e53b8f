#ifndef JITLAMP_JIT_BREAKPOINT_AARCH64_H
#define JITLAMP_JIT_BREAKPOINT_AARCH64_H

#include <stdbool.h>
#include <stdint.h>

enum {
    BREAKPOINT_BYTES = 4
};

static inline bool breakpoint_is_at(uintptr_t address)
{
    return (*(const volatile uint32_t *)address & 0xffe0001f) == 0xd4200000; /* brk */
}

#endif
