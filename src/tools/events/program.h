/* The sites of a program: those that are compiled into its files, or that its process has. */
#ifndef JITLAMP_TOOLS_EVENTS_PROGRAM_H
#define JITLAMP_TOOLS_EVENTS_PROGRAM_H

#include "containers/vector.h"
#include "tools/system/arena.h"

#include <jitlamp/trace.h>

typedef struct program_site {
    jitlamp_site_info info;
    uint32_t copies; /* inlining makes more than one */
    bool is_flag;
    uint64_t hits; /* if they have been counted */
} program_site;

/* All zeros to begin. */
typedef struct program_sites {
    VECTOR(program_site) sites; /* by component, name, file and line */
    arena arena;
} program_sites;

/* Adds those of one more file. */
jitlamp_status program_sites_read(program_sites *list, const char *path, jitlamp_error *error);

/* Copies its strings, which lie in a row. False when memory has run out. */
bool program_sites_add(program_sites *list, program_site site);

/* After adding: puts them in order, and makes one of all that are the same. */
void program_sites_merge(program_sites *list);

/* JITLAMP_ERROR_NOT_FOUND, with near names, if a term of the selection matches none. */
jitlamp_status program_sites_require_matches(const program_sites *list, const char *text,
                                             jitlamp_error *error);

void program_sites_release(program_sites *list);

#endif
