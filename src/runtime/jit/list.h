/* The GDB JIT interface: the list that a debugger walks when it attaches or opens a core, and the
 * hook that tells it of one entry while it watches. */
#ifndef JITLAMP_JIT_LIST_H
#define JITLAMP_JIT_LIST_H

#include "base/internal.h"
#include "format/jit_interface.h"

#include <stdbool.h>

/* Two entries with no code, which enclose all of ours. The first is the probe. */
extern jit_code_entry list_first_anchor INTERNAL(list_first_anchor);
extern jit_code_entry list_last_anchor INTERNAL(list_last_anchor);

/* Puts the anchors on the list, the first time. */
void list_open(void) INTERNAL(list_open);

void list_insert(jit_code_entry *entry) INTERNAL(list_insert);
void list_remove(jit_code_entry *entry) INTERNAL(list_remove);
void list_notify(jit_action action, jit_code_entry *entry) INTERNAL(list_notify);

/* Stops in a debugger, and leaves the descriptor as it is. */
void list_call_hook(void) INTERNAL(list_call_hook);

/* Has a debugger put a breakpoint on the hook? */
bool list_is_watched(void) INTERNAL(list_is_watched);

#endif
