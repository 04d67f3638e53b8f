/* A walked stack on its way to the naming thread. It has its own copy of all that may change in the
 * program, and lacks only the names of the addresses in files. */
#ifndef JITLAMP_TOOLS_PROFILE_RAW_STACK_H
#define JITLAMP_TOOLS_PROFILE_RAW_STACK_H

#include "tools/profile/file_names.h"
#include "tools/profile/messages.h"

typedef struct raw_stack raw_stack;

/* For the sampling thread: the program's last walk. It refers to the program's modules and to its
 * runtimes, which must stay open. NULL when memory has run out. */
raw_stack *raw_stack_keep(arena *arena, sampled_program *program, file_names *files);

/* For the naming thread: adds its frames to a message, as `jitlamp stack` would show them. */
void raw_stack_write(raw_stack *stack, bool folds, message_writer *writer);

#endif
