/* A profile's summary as JSON, which docs/json.md describes. */
#ifndef JITLAMP_CLI_PROFILE_JSON_H
#define JITLAMP_CLI_PROFILE_JSON_H

#include "cli/json.h"
#include "cli/profile/summary.h"

json_t *json_of_profile(const profile_summary *summary);

/* These are the parts that the flame graph needs too. The first is all but the tables. */
json_t *json_of_profile_run(const profile_summary *summary);
json_t *json_of_profile_function(const call_tree *tree, uint32_t function);
json_t *json_of_profile_thread(const call_tree *tree, const stack_group *thread);

#endif
