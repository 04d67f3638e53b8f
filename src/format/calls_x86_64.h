#ifndef JITLAMP_FORMAT_CALLS_X86_64_H
#define JITLAMP_FORMAT_CALLS_X86_64_H

#include "format/calls.h"

/* Of `call r/m`, from its opcode on; or 0 if these bytes are something else. */
static inline unsigned indirect_call_length(const uint8_t *bytes, unsigned available)
{
    unsigned mode = bytes[1] >> 6, base = bytes[1] & 7;
    bool has_index = mode != 3 && base == 4;
    if (bytes[0] != 0xff || (bytes[1] >> 3 & 7) != 2 || available < 2U + has_index)
        return 0;
    base = has_index ? bytes[2] & 7 : base;
    unsigned displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    return 2 + has_index + displacement;
}

static inline bool ends_with_call(const uint8_t bytes[LONGEST_CALL])
{
    bool is_call = bytes[LONGEST_CALL - 5] == 0xe8;
    for (unsigned length = 2; length <= 7; length++)
        is_call |= indirect_call_length(bytes + LONGEST_CALL - length, length) == length;
    return is_call;
}

#endif
