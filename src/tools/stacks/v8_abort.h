/* Why V8 ended the process: its memory ran out, or nothing caught an exception. */
#ifndef JITLAMP_TOOLS_STACKS_V8_ABORT_H
#define JITLAMP_TOOLS_STACKS_V8_ABORT_H

#include "tools/stacks/last_message.h"

last_message v8_abort_find(const evidence *evidence, size_t thread);

#endif
