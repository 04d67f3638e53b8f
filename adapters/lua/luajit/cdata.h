/* The FFI's objects, and its table of C types. */
#ifndef JITLAMP_LUA_LUAJIT_CDATA_H
#define JITLAMP_LUA_LUAJIT_CDATA_H

#include "luajit/layout.h"

size_t cdata_size(const vm *vm, const void *object);

/* Takes NULL. */
void c_types_references(const struct c_types *types, visitor *visitor);

#endif
