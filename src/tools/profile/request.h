/* What is to be sampled, and how. */
#ifndef JITLAMP_TOOLS_PROFILE_REQUEST_H
#define JITLAMP_TOOLS_PROFILE_REQUEST_H

#include "tools/profile/call_tree.h"

#include <jitlamp/program.h>

enum {
    SAMPLER_MOST_RATE = 10000
};

typedef struct sampler_request {
    uint32_t process_id;
    char *const *command; /* ends with NULL; or is NULL, to sample `process_id` */
    unsigned rate;        /* ticks in a second, from 1 to SAMPLER_MOST_RATE */
    uint64_t duration;    /* in nanoseconds; 0 for no limit */
    bool is_wall;         /* waiting counts too */
    bool has_runtime_frames;
    const char *sysroot;           /* may be NULL */
    jitlamp_program_options files; /* its `warn` is not called: the result has the warnings */
    /* Called a few times a second, with the nanoseconds since the start. May be NULL. */
    void (*progress)(const call_tree *tree, uint64_t elapsed);
} sampler_request;

#endif
