/* Writing a number in either byte order. */
#ifndef JITLAMP_TOOLS_EXPORT_STORE_H
#define JITLAMP_TOOLS_EXPORT_STORE_H

#include <stdbool.h>
#include <stdint.h>

/* Returns the address after it. */
static inline char *store_number(char *at, uint64_t value, unsigned size, bool is_big_endian)
{
    for (unsigned byte = 0; byte < size; byte++, value >>= 8)
        at[is_big_endian ? size - 1 - byte : byte] = (char)value;
    return at + size;
}

#endif
