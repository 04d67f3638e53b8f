/* Each process of a profile gives its own warnings, and those about generated code differ only in
 * an address and a process id. One of each kind is enough. */
#ifndef JITLAMP_TOOLS_PROFILE_WARNING_KIND_H
#define JITLAMP_TOOLS_PROFILE_WARNING_KIND_H

#include <stdbool.h>

/* Whether they are equal, or give an address and differ only in their numbers. */
bool warnings_are_of_one_kind(const char *one, const char *other);

#endif
