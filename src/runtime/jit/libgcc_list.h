/* Entries in the list of a libgcc that `has_list`, which is in falling order of their starts. Each
 * call is safe while other threads throw, and while other JITs register frames. When one returns,
 * every thread sees its effect. Callers hold the registry's lock. */
#ifndef JITLAMP_JIT_LIBGCC_LIST_H
#define JITLAMP_JIT_LIBGCC_LIST_H

#include "runtime/jit/libgcc.h"

typedef struct libgcc_list_entry {
    libgcc_object *object;
    libgcc_object *spacer; /* follows it in the list, and matches no address */
} libgcc_list_entry;

/* What jitlamp keeps for one copy of libgcc. It begins as zeros, apart from `calls`. */
typedef struct libgcc_list {
    const libgcc_calls *calls;
    libgcc_object *unused; /* chained by `next` */
    struct object_slab *slabs;
} libgcc_list;

/* Adds an entry with an empty index. libgcc walks its list down to `start`. This and the next are
 * false, with the list as it was, when memory has run out. */
bool libgcc_list_insert(libgcc_list *list, libgcc_list_entry *entry, uint64_t start)
    INTERNAL(libgcc_list_insert);

/* Adds `upper` just before `entry`, with the same start and index, in constant time. */
bool libgcc_list_duplicate(libgcc_list *list, libgcc_list_entry *entry, libgcc_list_entry *upper)
    INTERNAL(libgcc_list_duplicate);

/* False if another JIT's registration lies between the two. */
static inline bool libgcc_list_is_adjacent(const libgcc_list_entry *upper,
                                           const libgcc_list_entry *lower)
{
    return upper->spacer->next == lower->object;
}

/* `above` is jitlamp's entry before this one, or NULL. If the two are adjacent, this takes constant
 * time. Otherwise libgcc walks its list. */
void libgcc_list_remove(libgcc_list *list, libgcc_list_entry *entry, libgcc_list_entry *above)
    INTERNAL(libgcc_list_remove);

/* The start must not pass that of another entry. */
void libgcc_list_set_start(const libgcc_list *list, libgcc_list_entry *entry, uint64_t start)
    INTERNAL(libgcc_list_set_start);

/* Afterwards no thread is reading the old index through this entry. */
void libgcc_list_set_index(const libgcc_list *list, libgcc_list_entry *entry, libgcc_index *index)
    INTERNAL(libgcc_list_set_index);

/* Frees the list's memory, after its last entry has been removed. */
void libgcc_list_release(libgcc_list *list) INTERNAL(libgcc_list_release);

#endif
