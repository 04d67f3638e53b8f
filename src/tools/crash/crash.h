/* Everything that a crash report says, read from a program and its core. */
#ifndef JITLAMP_TOOLS_CRASH_CRASH_H
#define JITLAMP_TOOLS_CRASH_CRASH_H

#include "tools/crash/history.h"
#include "tools/crash/signals.h"
#include "tools/crash/stack.h"

typedef struct crash_options {
    const char *program;
    const char *core;
    const char *sysroot; /* goes before each path that the core names; may be NULL */
    const char *trace;   /* where the rings' file is now; may be NULL */
    jitlamp_program_options files;
} crash_options;

typedef struct crash {
    gaps gaps;
    core core;
    process process;
    locations locations;
    stack *stacks; /* one for each of the core's threads */
    rings rings;
} crash;

/* It fails only if there is nothing to report, or the program is not the core's; other damage
 * leaves gaps. The crash must not move. Close it whatever the result. */
jitlamp_status crash_open(crash *crash, const crash_options *options, jitlamp_error *error);
void crash_close(crash *crash);

/* False for a core of a process that was running, or was stopped by a debugger. */
bool crash_has_signal(const crash *crash);

/* Whether it has no gaps, and every stack reaches its end. */
bool crash_is_whole(const crash *crash);

#endif
