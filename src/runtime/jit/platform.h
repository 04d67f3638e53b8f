/* What runs the host: Linux itself, or a program that stands between the two and has a debugger's
 * stub of its own. The library cannot see such a stub's breakpoints as it sees gdb's. */
#ifndef JITLAMP_JIT_PLATFORM_H
#define JITLAMP_JIT_PLATFORM_H

#include "base/internal.h"

typedef enum platform {
    PLATFORM_LINUX,
    /* Such as valgrind or qemu-user, whose breakpoints are in their own translation of the code. */
    PLATFORM_EMULATOR,
    /* The debugger comes only for the replay, which has to repeat the recording exactly. rr puts
     * its breakpoints in memory then, so a host that looked for one would diverge. */
    PLATFORM_RR
} platform;

extern platform host_platform INTERNAL(host_platform);

/* Sets `host_platform`, with no system call. */
void platform_identify(void) INTERNAL(platform_identify);

#endif
