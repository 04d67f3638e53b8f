/* How libjitlamp-tools finds a program's debug info. <jitlamp/symbolize.h> and <jitlamp/index.h>
 * share these options. This library uses malloc, not jitlamp_set_allocator's allocator.
 *
 * Debug info is taken from the file itself; or else from the file that its build id or its
 * .gnu_debuglink names; or else, when DEBUGINFOD_URLS is set, from a debuginfod server. Large files
 * are mapped, so replace them by renaming: one that is cut short while it is open raises SIGBUS. */
#ifndef JITLAMP_PROGRAM_H
#define JITLAMP_PROGRAM_H

#include <jitlamp/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Copied when a file is opened, with the directories' names. */
typedef struct jitlamp_program_options {
    size_t size; /* sizeof(jitlamp_program_options) */
    /* Where separate debug files are, ending with NULL. NULL stands for /usr/lib/debug. */
    const char *const *debug_directories;
    /* Told, once each, of what costs a part of the answers: a damaged unit, or a missing file with
     * the paths searched. Calls may come from any thread, but never two at once. May be NULL. */
    void (*warn)(void *context, const char *message);
    void *context;
} jitlamp_program_options;

#ifdef __cplusplus
}
#endif

#endif
