#include "host.h"

uintptr_t opaque_compile(void (*define)(long index, long number), long first, long end,
                         uintptr_t result)
{
    for (long index = first; index < end; index++)
        define(index, index);
    return result;
}
