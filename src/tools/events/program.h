/* The sites that are compiled into an executable or a library. */
#ifndef JITLAMP_TOOLS_EVENTS_PROGRAM_H
#define JITLAMP_TOOLS_EVENTS_PROGRAM_H

#include "containers/vector.h"
#include "tools/system/arena.h"

#include <jitlamp/trace.h>

typedef struct program_site {
    jitlamp_site_info info;
    uint32_t copies; /* inlining makes more than one */
    bool is_flag;
} program_site;

/* All zeros to begin. */
typedef struct program_sites {
    VECTOR(program_site) sites; /* by component, name, file and line */
    arena arena;
} program_sites;

/* Adds those of one more file. */
jitlamp_status program_sites_read(program_sites *list, const char *path, jitlamp_error *error);
void program_sites_release(program_sites *list);

#endif
