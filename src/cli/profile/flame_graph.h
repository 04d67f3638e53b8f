/* A profile as one HTML page. This gathers the call tree as JSON, and the scripts in page/ draw it.
 */
#ifndef JITLAMP_CLI_PROFILE_FLAME_GRAPH_H
#define JITLAMP_CLI_PROFILE_FLAME_GRAPH_H

#include "cli/profile/summary.h"

jitlamp_status flame_graph_save(const char *path, const profile_summary *summary,
                                jitlamp_error *error);

#endif
