/* Seeing a debugger with no system call: its breakpoint is an instruction in our own code. */
#ifndef JITLAMP_JIT_BREAKPOINT_H
#define JITLAMP_JIT_BREAKPOINT_H

#if defined(__x86_64__)
#include "runtime/jit/breakpoint_x86_64.h"
#else
#include "runtime/jit/breakpoint_aarch64.h"
#endif

#endif
