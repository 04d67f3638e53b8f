/* The hits that a copy of libjitlamp counts for the command. Each site has a counter that is never
 * reset, and sites are never freed, so they are read with no claim while the host runs. */
#ifndef JITLAMP_TOOLS_TRACER_COUNTS_H
#define JITLAMP_TOOLS_TRACER_COUNTS_H

#include "tools/tracer/host_sites.h"

/* All zeros to begin. */
typedef struct host_counts {
    VECTOR(struct site_count) sites;
    map known; /* their addresses */
    host_sites texts;
    bool has_begun;
} host_counts;

/* The first reading is the one that the others count from. */
jitlamp_status counts_read(host_counts *counts, const host *host, host_copy *copy,
                           jitlamp_error *error);

/* Adds the sites that were hit, as of the last reading. False when memory has run out. */
bool counts_list(const host_counts *counts, program_sites *list);

void counts_release(host_counts *counts);

#endif
