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

/* Each list has the heaviest first. */
typedef struct profile_summary {
    const sampler_request *request;
    const sampler_result *result;
    const call_tree *tree;
    hot_spots functions;
    hot_spots lines;
    stack_groups threads;
    stack_groups stops; /* the reasons for which stacks were cut short */
} profile_summary;

profile_summary profile_summary_of(const sampler_request *request, const sampler_result *result,
                                   const call_tree *tree);
void profile_summary_release(profile_summary *summary);

#endif
