/* Completes the frame rules of Go's programs. Go's .debug_frame gives only the size of each frame.
 * It does not say where a stack ends, where the runtime has switched to another stack, or where the
 * frame pointer is saved. */
#ifndef JITLAMP_TOOLS_UNWIND_GO_RULES_H
#define JITLAMP_TOOLS_UNWIND_GO_RULES_H

#include "tools/unwind/frame_rules.h"

enum {
    GO_G_REGISTER = 14 /* on x86-64 */
};

/* `rules` are the table's for `address`, which its module knows as `code`. */
void go_rules_complete(modules *modules, uint64_t address, module_address code, frame_rules *rules);

#endif
