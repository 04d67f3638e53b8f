#ifndef JITLAMP_JIT_INTERRUPTED_AARCH64_H
#define JITLAMP_JIT_INTERRUPTED_AARCH64_H

#include "format/calls_aarch64.h"

#include <ucontext.h>

static inline uintptr_t *interrupted_pc(ucontext_t *context)
{
    return (uintptr_t *)&context->uc_mcontext.pc;
}

static inline uintptr_t interrupted_fault_address(const ucontext_t *context)
{
    return context->uc_mcontext.fault_address;
}

static inline const uintptr_t *interrupted_return_slot(const ucontext_t *context)
{
    return (const uintptr_t *)&context->uc_mcontext.regs[30];
}

#endif
