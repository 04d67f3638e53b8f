/* Completes the frame rules of Go's programs. Go's .debug_frame gives only the size of each frame.
 * It does not say where a stack ends, where the runtime has switched to another stack, or where the
 * frame pointer is saved. */
#ifndef JITLAMP_TOOLS_UNWIND_GO_RULES_H
#define JITLAMP_TOOLS_UNWIND_GO_RULES_H

#include "tools/generated/go_table.h"
#include "tools/unwind/frame_rules.h"

enum {
    GO_G_REGISTER = 14 /* on x86-64 */
};

/* `rules` are the table's for `address`, which its module knows as `code`. */
void go_rules_complete(modules *modules, uint64_t address, module_address code, frame_rules *rules);

/* Complete rules from the runtime's own table, for a program with no .debug_frame, and the range of
 * the function. False if it has none there, or the CPU is not x86-64. */
bool go_rules_from_table(const go_table *table, uint64_t address, frame_rules *rules,
                         jitlamp_range *function);

#endif
