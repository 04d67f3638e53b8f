/* Where gcc's lambdas begin. Once it is inlined, each is named only `operator()`, and its debug
 * info has neither a linkage name nor a line. So a profile would count all those of a file as one.
 * The line is on the closure's type, which is found through the function's first parameter. */
#ifndef JITLAMP_TOOLS_PROFILE_LAMBDAS_H
#define JITLAMP_TOOLS_PROFILE_LAMBDAS_H

#include "tools/stacks/names.h"

/* Fills in their `start_lines`. `name` is what names_symbolize has given for the address. Debug
 * info with no types leaves only the line that is running, which then stands in. */
void lambdas_find_start_lines(jitlamp_symbolizer *symbolizer, uint64_t address, code_name *name);

#endif
