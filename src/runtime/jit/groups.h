/* Every listed object is in one group, with the others of its size. */
#ifndef JITLAMP_JIT_GROUPS_H
#define JITLAMP_JIT_GROUPS_H

#include "runtime/jit/object.h"

enum {
    /* Groups 0 to 3 hold objects of 1, 8, 64 and 512 functions or more, which wait to be merged. */
    MERGE_FAN_OUT = 8,
    GROUP_LARGE = 4,
    GROUP_COUNT
};

typedef struct object_group {
    jit_object *newest;
    size_t objects;
    size_t functions; /* erased ones too */
} object_group;

extern object_group groups[GROUP_COUNT] INTERNAL(groups);

/* The body may take the object out of the group. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare */
#define FOR_EACH_OBJECT(object, index)                                                             \
    for (jit_object *object = groups[index].newest, *older_;                                       \
         (object) && (older_ = (object)->next_in_group, true); (object) = older_)
/* NOLINTEND(bugprone-macro-parentheses) */

void groups_add(jit_object *object) INTERNAL(groups_add);
void groups_remove(jit_object *object) INTERNAL(groups_remove);

/* In all groups, erased ones too. */
size_t groups_count_functions(void) INTERNAL(groups_count_functions);

#endif
