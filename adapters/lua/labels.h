/* What is known of some objects, by address. */
#ifndef JITLAMP_LUA_LABELS_H
#define JITLAMP_LUA_LABELS_H

#include <jitlamp/base.h>

typedef struct label {
    const void *object;
    const char *name;
    uint8_t rank;           /* of the name: a higher one replaces it */
    bool are_methods_noted; /* of a module or a class */
    /* For a metatable. */
    bool is_read;
    bool is_for_userdata;
    bool has_weak_keys;
    bool has_weak_values;
    const void *index;    /* its __index, if that is a table */
    const void *own_name; /* the string in its __name or _name */
} label;

/* Empty when zero. */
typedef struct labels {
    label *slots;
    size_t capacity;
    size_t count;
    bool omits_data; /* no name may come from a string that may be data */
    bool lacks_memory;
} labels;

label *labels_find(const labels *labels, const void *object);
/* Finds or makes a label, which lasts until the next is made. NULL if memory lacks. */
label *labels_add(labels *labels, const void *object);
void labels_release(labels *labels);

#endif
