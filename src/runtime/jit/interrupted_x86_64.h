#ifndef JITLAMP_JIT_INTERRUPTED_X86_64_H
#define JITLAMP_JIT_INTERRUPTED_X86_64_H

#include "format/calls_x86_64.h"

#include <ucontext.h>

static inline uintptr_t *interrupted_pc(ucontext_t *context)
{
    return (uintptr_t *)&context->uc_mcontext.gregs[REG_RIP];
}

static inline uintptr_t interrupted_fault_address(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_CR2];
}

/* Where the return address is, if the last instruction was a call. */
static inline const uintptr_t *interrupted_return_slot(const ucontext_t *context)
{
    return (const uintptr_t *)context->uc_mcontext.gregs[REG_RSP];
}

#endif
