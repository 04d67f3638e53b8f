#ifndef JITLAMP_JIT_BREAKPOINT_X86_64_H
#define JITLAMP_JIT_BREAKPOINT_X86_64_H

#include <stdbool.h>
#include <stdint.h>

enum {
    BREAKPOINT_BYTES = 1
};

static inline bool breakpoint_is_at(uintptr_t address)
{
    return *(const volatile uint8_t *)address == 0xcc; /* int3 */
}

#endif
