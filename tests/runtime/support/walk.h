/* A seeded walk through every kind of call, against the model. */
#ifndef JITLAMP_TESTS_WALK_H
#define JITLAMP_TESTS_WALK_H

#include "support/patterns.h"

typedef enum company {
    COMPANY_NONE,
    COMPANY_ATTACHED,
    COMPANY_ANNOUNCE_EACH,
    COMPANY_COMES_AND_GOES,
    COMPANY_COUNT
} company;

typedef struct walk {
    pattern pattern;
    company company;
    uint64_t seed;
    size_t steps;
    size_t check_every;
    /* In a calm walk most calls are the pattern's adds, so that large objects form. */
    bool is_calm;
} walk;

/* Between model_begin and model_end. */
void walk_run(walk walk);

#endif
