/* V8's builtins, among which is its interpreter. They are one block of code in its file, with a
 * table of where each lies and a table of their names. A stripped file has no symbol for any of the
 * three, so they are found by what they hold, and checked against each other. */
#ifndef JITLAMP_TOOLS_LANGUAGES_V8_BUILTINS_H
#define JITLAMP_TOOLS_LANGUAGES_V8_BUILTINS_H

#include "tools/languages/v8/layout.h"

typedef enum v8_builtin_role {
    V8_BUILTIN_OTHER,
    V8_BUILTIN_TRAMPOLINE, /* calls the first handler of an interpreted frame */
    V8_BUILTIN_HANDLER,    /* runs one bytecode */
    V8_BUILTIN_DEOPTIMIZER
} v8_builtin_role;

typedef struct v8_builtin {
    uint64_t offset; /* in the file */
    uint32_t length;
    uint32_t id;
    const char *name;
    v8_builtin_role role;
} v8_builtin;

typedef struct v8_builtins {
    const char *path;
    v8_builtin *list; /* by offset */
    size_t count;
    /* The size of each bytecode with no prefix; then after Wide; then after ExtraWide. */
    const uint8_t *bytecode_sizes;
    size_t bytecode_count;
} v8_builtins;

/* Reads only the module's file. The result lasts as long as the process and the module are open. */
bool v8_builtins_find(v8_builtins *builtins, const v8_layout *layout, process *process,
                      const module *module);

/* NULL if the address is in none. V8 may run them from a second mapping of the file. A return
 * address needs no adjustment, and must get none: the deoptimiser makes frames that return to the
 * start of a builtin. */
const v8_builtin *v8_builtin_at(const v8_builtins *builtins, const process *process,
                                uint64_t address);

#endif
