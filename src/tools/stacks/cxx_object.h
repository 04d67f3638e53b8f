/* A thrown C++ object, read by the type information that the program has for catching it. */
#ifndef JITLAMP_TOOLS_STACKS_CXX_OBJECT_H
#define JITLAMP_TOOLS_STACKS_CXX_OBJECT_H

#include "tools/process/modules.h"

/* Each takes the address of a std::type_info, and returns NULL for what is unknown. */
const char *cxx_type_name(modules *modules, uint64_t type);

/* What `what()` returns, or the value of a number or a string. */
const char *cxx_object_text(modules *modules, uint64_t type, uint64_t object);

#endif
