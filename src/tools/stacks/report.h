/* Every thread's stack in one process, with what names its frames. */
#ifndef JITLAMP_TOOLS_STACKS_REPORT_H
#define JITLAMP_TOOLS_STACKS_REPORT_H

#include "tools/languages/languages.h"
#include "tools/stacks/cause.h"

typedef struct report_options {
    const char *core;        /* NULL for a live process */
    uint32_t process_id;     /* of the live process */
    const char *program;     /* NULL for the one that the process names */
    const char *sysroot;     /* goes before each path that the process names; may be NULL */
    bool has_runtime_frames; /* or else interpreters' own frames are folded away */
    jitlamp_program_options files;
} report_options;

typedef struct report {
    process process;
    modules modules;
    baseline baseline;
    generated generated;
    unwinder unwinder;
    languages languages;
    names names;
    native_stack *stacks;            /* one for each of the process's threads */
    language_stack *language_stacks; /* likewise */
    cause cause;
} report;

/* It fails only if there is nothing to report, or the program is not the process's; other damage
 * leaves warnings. The report must not move. Close it whatever the result. */
jitlamp_status report_open(report *report, const report_options *options, jitlamp_error *error);
void report_close(report *report);

/* False for a process that was running, or was stopped by a debugger. */
bool report_has_signal(const report *report);

/* Whether it has no warnings, and every stack reaches its end. */
bool report_is_whole(const report *report);

#endif
