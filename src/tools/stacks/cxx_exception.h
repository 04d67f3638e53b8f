/* The C++ exception for which a thread called std::terminate, in libstdc++ or libc++. */
#ifndef JITLAMP_TOOLS_STACKS_CXX_EXCEPTION_H
#define JITLAMP_TOOLS_STACKS_CXX_EXCEPTION_H

#include "tools/stacks/last_message.h"

last_message cxx_exception_find(const evidence *evidence, size_t thread);

#endif
