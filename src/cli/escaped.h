/* Printing names and paths from input files, which may hold control characters. */
#ifndef JITLAMP_CLI_ESCAPED_H
#define JITLAMP_CLI_ESCAPED_H

#include <stddef.h>

/* Prints the three to standard output, with `string` escaped. Returns how many characters it took.
 */
size_t print_escaped(const char *before, const char *string, const char *after);

#endif
