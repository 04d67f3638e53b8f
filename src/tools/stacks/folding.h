/* Which native frames a merged stack leaves out. Between two frames of the user's language, an
 * interpreter has several of its own, which say nothing of the program. */
#ifndef JITLAMP_TOOLS_STACKS_FOLDING_H
#define JITLAMP_TOOLS_STACKS_FOLDING_H

#include "tools/languages/languages.h"
#include "tools/stacks/names.h"

typedef enum fold_mode {
    FOLD_NOTHING,
    FOLD_FOR_STACK, /* the frame at which the thread stands always stays */
    /* The time of the interpreter's loop, and of its functions that have no name, is the user's
     * function's own. */
    FOLD_FOR_PROFILE
} fold_mode;

/* Marks the native frames of the runtimes that lie next to language frames, and
 * takes out the runtimes' stubs. */
void fold_stack(const languages *languages, names *names, native_stack *native,
                language_stack *language, fold_mode mode);

#endif
