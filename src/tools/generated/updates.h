/* Keeping up with a JIT that goes on running. A sampler keeps one `generated` for a whole run, and
 * asks after each sample whether the sources still say the same of the addresses in it. */
#ifndef JITLAMP_TOOLS_GENERATED_UPDATES_H
#define JITLAMP_TOOLS_GENERATED_UPDATES_H

#include "tools/generated/generated.h"

/* In place of generated_open. No source is read until generated_search is called. */
void generated_open_unread(generated *generated, modules *modules);

/* Tells apart the records that the sources have for an address. It is 0 if they have none. */
uint64_t generated_stamp_at(const generated *generated, uint64_t address);

/* Reads what the open logs have gained, which is quick. */
void generated_follow_logs(generated *generated);

/* Reads the JITs' lists again, looks for logs that have appeared, and reads a dump's unflushed
 * records. Returns whether the lists have changed, and then their old modules are closed. */
bool generated_search(generated *generated);

/* Forgets all that it has in the process's arena for code. */
void generated_forget_code(generated *generated);

/* Once the modules have changed. */
void generated_forget_runtimes(generated *generated);

#endif
