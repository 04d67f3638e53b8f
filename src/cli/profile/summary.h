/* What every report of a profile says, whether it is text, JSON or a page. */
#ifndef JITLAMP_CLI_PROFILE_SUMMARY_H
#define JITLAMP_CLI_PROFILE_SUMMARY_H

#include "tools/profile/hot_spots.h"
#include "tools/profile/sampler.h"

/* The weight of the stacks that have something in common, which has this number in the tree. */
typedef struct stack_group {
    uint32_t number;
    profile_weight weight;
} stack_group;

typedef VECTOR(stack_group) stack_groups;

/* For qsort, which then puts the heaviest first. */
int stack_group_compare(const void *left, const void *right);

/* Each list has the heaviest first. */
typedef struct profile_summary {
    const sampler_request *request;
    const sampler_result *result;
    const call_tree *tree;
    hot_spots functions;
    hot_spots lines;
    stack_groups threads;
    stack_groups stops;      /* the reasons for which stacks were cut short */
    VECTOR(char *) warnings; /* the sampler's, and then those about debug info; escaped */
} profile_summary;

profile_summary profile_summary_of(const sampler_request *request, const sampler_result *result,
                                   const call_tree *tree);
void profile_summary_release(profile_summary *summary);

/* Why there is no sample, in whole sentences. NULL if there is one. */
const char *profile_summary_why_empty(const profile_summary *summary);

/* Whether that much of the time is worth a remark. */
bool profile_summary_is_large(const profile_summary *summary, profile_weight part);

#endif
