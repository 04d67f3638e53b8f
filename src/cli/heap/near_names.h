/* What a user may have meant by a name that no class has. */
#ifndef JITLAMP_CLI_HEAP_NEAR_NAMES_H
#define JITLAMP_CLI_HEAP_NEAR_NAMES_H

#include "cli/heap/words.h"

/* Up to three names in quotes, the likeliest first, or "" if none is near. */
phrase phrase_of_near_names(const snapshot *snapshot, const char *wanted);
/* Likewise, the classes that a browser has for the objects of that name. */
phrase phrase_of_variants(const snapshot *snapshot, const char *wanted);

#endif
