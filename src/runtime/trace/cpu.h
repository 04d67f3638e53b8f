/* What differs between CPUs. */
#ifndef JITLAMP_RUNTIME_TRACE_CPU_H
#define JITLAMP_RUNTIME_TRACE_CPU_H

#include "base/internal.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __x86_64__
#define CPU_TICKS() __builtin_ia32_rdtsc()
#define CPU_CAN_PATCH true
void jitlamp__trampoline(void);
#define CPU_TRAMPOLINE jitlamp__trampoline
#define READ_FENCE() __asm__ volatile("" : : : "memory")
#define WRITE_FENCE() READ_FENCE()
/* For code that runs before the trampoline has saved the vector registers, and with them APX's r16
 * to r31. It calls no libc. */
#if defined(__clang__) && defined(__EGPR__)
#define PLAIN_TARGET "general-regs-only,no-egpr"
#elif defined(__APX_F__)
#define PLAIN_TARGET "general-regs-only,no-apxf"
#else
#define PLAIN_TARGET "general-regs-only"
#endif
#define PLAIN_REGISTERS __attribute__((target(PLAIN_TARGET), no_instrument_function))
#else
#define CPU_TICKS()                                                                                \
    __extension__({                                                                                \
        uint64_t ticks_;                                                                           \
        __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks_));                                     \
        ticks_;                                                                                    \
    })
#define CPU_CAN_PATCH false
#define CPU_TRAMPOLINE NULL
#define READ_FENCE() __asm__ volatile("dmb ishld" : : : "memory")
#define WRITE_FENCE() __asm__ volatile("dmb ishst" : : : "memory")
#define PLAIN_REGISTERS
#endif

/* Before any site is switched on. */
void cpu_prepare(void) INTERNAL(cpu_prepare);

/* Whether the counter runs at one rate, and agrees on every core. */
bool cpu_has_steady_ticks(void) INTERNAL(cpu_has_steady_ticks);

void cpu_code_has_changed(const void *byte) INTERNAL(cpu_code_has_changed);

#endif
