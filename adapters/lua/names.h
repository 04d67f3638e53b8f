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

/* The prototype of a Lua function or of a coroutine's body, and NULL for any other object. */
const void *defining_prototype(const vm *vm, const void *object);
/* The file or the name that a prototype's chunk was loaded by. It is NULL for a stripped chunk, and
 * for one that was loaded from a string, whose name is its whole source. */
const char *source_file_of(const void *prototype);

#endif
