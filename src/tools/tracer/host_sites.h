/* The sites of a running process, read from the lists that its tracer keeps: those of each loaded
 * module, and those that a JIT has added. No file is needed. */
#ifndef JITLAMP_TOOLS_TRACER_HOST_SITES_H
#define JITLAMP_TOOLS_TRACER_HOST_SITES_H

#include "tools/events/program.h"
#include "tools/tracer/host.h"

/* One copy of a site's switch, or of its hit. */
typedef struct host_site {
    jitlamp_site_info info;
    uint64_t target; /* the switch's byte, or the hit's pointer to its site */
    uint64_t site;   /* the host's own record of it, or 0 if it has made none yet */
    switch_form form;
    bool is_hit;
} host_site;

/* All zeros to begin. */
typedef struct host_sites {
    VECTOR(host_site) sites;
    VECTOR(host_site) exits; /* the switches of spans' exits, which have only a line */
    map texts;               /* from an address in the host to a copy */
    arena arena;
} host_sites;

/* Under a claim, which the addresses do not outlast. */
jitlamp_status host_sites_read(host_sites *list, const host *host, const host_copy *copy,
                               jitlamp_error *error);

/* Describes the host's record of a site, which is never freed and so needs no claim. */
jitlamp_status host_sites_describe(host_sites *list, const host *host, const host_copy *copy,
                                   uint64_t site, jitlamp_site_info *info, jitlamp_error *error);

void host_sites_release(host_sites *list);

/* Adds the sites of every copy. */
jitlamp_status host_sites_list(host *host, program_sites *list, jitlamp_error *error);

#endif
