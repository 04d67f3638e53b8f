/* How libjitlamp-tools finds a program's debug info. <jitlamp/symbolize.h> and <jitlamp/index.h>
 * share these options. This library uses malloc, not jitlamp_set_allocator's allocator.
 *
 * Debug info is taken from the file itself; or else from the file that its build id or its
 * .gnu_debuglink names; or else, when DEBUGINFOD_URLS is set, from a debuginfod server.
 *
 * Large files are mapped, so replace them by renaming. Once one has been overwritten in place, each
 * call that needs it fails with JITLAMP_ERROR_BAD_FILE, and the strings from earlier calls are
 * lost. If it is cut short in the middle of a call, see jitlamp_guard_mapped_files. */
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
    /* Where address tables are, and where inflated sections are kept for later runs. NULL stands
     * for $XDG_CACHE_HOME/jitlamp, and "" for nowhere. A thread writes the sections in the
     * background, and closing the file waits for it. */
    const char *cache_directory;
} jitlamp_program_options;

/* Reading a mapped file that has just been cut short raises SIGBUS, and the library handles no
 * signal unless it is asked to. This installs a handler, for the life of the process, with which
 * such a read gives zeros and the call that made it fails. Any other SIGBUS goes on to the handler
 * that was there before. The library must then stay loaded. Thread-safe. */
JITLAMP_API jitlamp_status jitlamp_guard_mapped_files(jitlamp_error *error);

#ifdef __cplusplus
}
#endif

#endif
