/* The native and the language frames of one thread, as far as they can be believed. */
#ifndef JITLAMP_TOOLS_STACKS_THREAD_STACK_H
#define JITLAMP_TOOLS_STACKS_THREAD_STACK_H

#include "tools/languages/languages.h"

/* Both stacks are empty to begin. It marks the native frames that language frames stand for. */
void thread_stack_walk(languages *languages, unwinder *unwinder, const thread *thread,
                       native_stack *native, language_stack *language);

/* generated_warn_unnamed, for the frame of a stack that has this index. */
void thread_stack_warn_unnamed(generated *generated, const native_stack *stack, size_t frame);

#endif
