/* The few Java objects that describe a thread. A collector may move them at any time, so each is
 * believed only if it has the class that is expected. */
#ifndef JITLAMP_TOOLS_LANGUAGES_HOTSPOT_OBJECTS_H
#define JITLAMP_TOOLS_LANGUAGES_HOTSPOT_OBJECTS_H

#include "tools/languages/hotspot/jvm.h"

typedef struct object {
    uint64_t address; /* 0 for null */
    /* ZGC mends a pointer only when the program next uses it, so this may be an old copy. */
    bool may_be_stale;
} object;

/* Fills in `jvm->heap`, unless it is known already or the JVM has yet to load the classes. */
void objects_learn_layout(jvm *jvm);

/* The object that a handle in HotSpot's own memory refers to. */
object object_of_handle(const jvm *jvm, uint64_t handle);

object object_follow(const jvm *jvm, object from, member field);

/* A field that is not a reference. */
uint64_t object_number(const jvm *jvm, object from, member field, unsigned size);

/* The symbol that names its class. */
uint64_t object_class_name(const jvm *jvm, object object);

/* A subclass does not count. */
bool object_is(const jvm *jvm, object object, java_class class);

/* A string's text, in the arena of the look; or NULL. */
const char *object_text(const jvm *jvm, object *string);

#endif
