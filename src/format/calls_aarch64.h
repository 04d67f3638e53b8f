#ifndef JITLAMP_FORMAT_CALLS_AARCH64_H
#define JITLAMP_FORMAT_CALLS_AARCH64_H

#include "format/calls.h"

#include <string.h>

static inline bool ends_with_call(const uint8_t bytes[LONGEST_CALL])
{
    uint32_t instruction;
    memcpy(&instruction, bytes + LONGEST_CALL - sizeof instruction, sizeof instruction);
    /* bl; or blr, with or without authentication */
    return instruction >> 26 == 0x25 || (instruction & 0xfefff000) == 0xd63f0000;
}

#endif
