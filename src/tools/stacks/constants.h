/* Reading data that may be a constant, such as a literal or a vtable. A core leaves those out, so
 * they come from the file that was mapped there. */
#ifndef JITLAMP_TOOLS_STACKS_CONSTANTS_H
#define JITLAMP_TOOLS_STACKS_CONSTANTS_H

#include "tools/process/modules.h"

enum {
    LONGEST_MESSAGE = 2048 /* a longer text is cut, and ends with "..." */
};

bool constant_read(modules *modules, uint64_t address, void *bytes, size_t count);

static inline bool constant_read_word(modules *modules, uint64_t address, uint64_t *word)
{
    return constant_read(modules, address, word, sizeof *word);
}

/* These return a copy in the process's arena, or NULL. A zero byte ends the first, and is cut off
 * with what follows it in the second. */
const char *constant_read_string(modules *modules, uint64_t address);
const char *constant_read_text(modules *modules, uint64_t address, uint64_t length);

#endif
