/* The message and the location of the Rust panic that a thread is in. */
#ifndef JITLAMP_TOOLS_STACKS_RUST_PANIC_H
#define JITLAMP_TOOLS_STACKS_RUST_PANIC_H

#include "tools/stacks/last_message.h"

last_message rust_panic_find(const evidence *evidence, size_t thread);

#endif
