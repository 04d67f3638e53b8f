/* Files from the servers that DEBUGINFOD_URLS names. */
#ifndef JITLAMP_TOOLS_ELF_DEBUGINFOD_H
#define JITLAMP_TOOLS_ELF_DEBUGINFOD_H

#include <jitlamp/base.h>

typedef enum debuginfod_file {
    DEBUGINFOD_DEBUG_INFO,
    DEBUGINFOD_EXECUTABLE /* or a library */
} debuginfod_file;

/* Empty if there are none. */
const char *debuginfod_servers(void);

/* The path of a local copy, for the caller to free; or NULL. */
char *debuginfod_fetch(debuginfod_file kind, const uint8_t *id, size_t size, jitlamp_error *error);

/* Whether a fetch has failed because the library could not be loaded. */
bool debuginfod_was_missing(void);

#endif
