/* What the writer knows of a CPU. It can write for either one, on either one. */
#ifndef JITLAMP_EMIT_CPU_H
#define JITLAMP_EMIT_CPU_H

#include "base/internal.h"

#include <jitlamp/code.h>

/* Each list of rules ends with one of kind 0. */
typedef struct target_cpu {
    uint16_t elf_machine;
    uint8_t return_address;
    const jitlamp_frame_rule *at_call;
    const jitlamp_frame_rule *prologue; /* of JITLAMP_FRAME_POINTER */
    const jitlamp_frame_rule *epilogue; /* around each of its returns, with offsets from there */
    uint8_t padding;                    /* between functions; it traps */
    uint32_t relocation_64;
    uint32_t relocation_32;
    uint32_t relocation_relative_32;
    uint8_t frame_pointer;
    uint64_t preserved[2]; /* a bit for each callee-saved register, and for the return address */
} target_cpu;

extern const target_cpu cpu_x86_64 INTERNAL(cpu_x86_64);
extern const target_cpu cpu_aarch64 INTERNAL(cpu_aarch64);

#if defined(__x86_64__)
#define HOST_CPU (&cpu_x86_64)
#elif defined(__aarch64__)
#define HOST_CPU (&cpu_aarch64)
#else
#error "jitlamp runs on x86-64 and AArch64"
#endif

#endif
