/* AArch64 has only the flag build, and a counter that is steady by definition. */
#include "runtime/trace/cpu.h"

#ifdef __aarch64__

void cpu_prepare(void)
{
}

bool cpu_has_steady_ticks(void)
{
    return true;
}

void cpu_code_has_changed(const void *byte)
{
    (void)byte;
}

#endif
