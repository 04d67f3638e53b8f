/* The name under which an object appears in a snapshot. For most kinds, that is its class. */
#ifndef JITLAMP_LUA_NAMES_H
#define JITLAMP_LUA_NAMES_H

#include "labels.h"
#include "runtime.h"

#define IDENTIFIER_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

typedef struct name_room {
    char bytes[320];
} name_room;

/* For any object but a string. The result may be in `room`. */
const char *name_of(const vm *vm, const labels *labels, const void *object, name_room *room);

/* The prototype of a Lua function or of a coroutine's body, and NULL for any other object. */
const void *defining_prototype(const vm *vm, const void *object);

/* Notes the tags of the C types in a constant of the source, such as "struct point *". */
void names_note_tags(labels *labels, const char *constant);

#endif
