/* Learns the names that a program has for its functions and classes, which Lua does not record. */
#ifndef JITLAMP_LUA_SURVEY_H
#define JITLAMP_LUA_SURVEY_H

#include "labels.h"
#include "runtime.h"

/* Labels each prototype, C function, metatable and __index table, and each string that is an
 * identifier in the program's source. */
bool survey_heap(const vm *vm, labels *labels);

#endif
