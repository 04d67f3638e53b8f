/* Folded stacks, which flamegraph.pl and speedscope read. Each line has a stack's functions,
 * outermost first and with semicolons between them, and then its time in microseconds. */
#ifndef JITLAMP_TOOLS_PROFILE_FOLDED_H
#define JITLAMP_TOOLS_PROFILE_FOLDED_H

#include "tools/profile/call_tree.h"

#include <jitlamp/base.h>

jitlamp_status folded_save(const char *path, const call_tree *tree, jitlamp_error *error);

#endif
