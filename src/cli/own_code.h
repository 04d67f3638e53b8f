/* Tells the user's own code from that of the system, a runtime or an installed package, by where
 * it lies. This is a guess, so it may decide a colour and nothing else. */
#ifndef JITLAMP_CLI_OWN_CODE_H
#define JITLAMP_CLI_OWN_CODE_H

#include <stdbool.h>

/* `source` is a function's source file, and `module` the program or library that holds its code.
 * Any of the three may be NULL. Code with no source file is not the user's. */
bool is_own_code(const char *function, const char *source, const char *module);

#endif
