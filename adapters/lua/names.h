/* The name under which an object appears in a snapshot. For most kinds, that is its class. */
#ifndef JITLAMP_LUA_NAMES_H
#define JITLAMP_LUA_NAMES_H

#include "labels.h"
#include "runtime.h"

typedef struct name_room {
    char bytes[320];
} name_room;

/* For any object but a string. The result may be in `room`. */
const char *name_of(const vm *vm, const labels *labels, const void *object, name_room *room);

#endif
