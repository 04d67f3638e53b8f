/* The entries of weak maps. In the file, each is two edges to the value, one from the map and one
 * from the key. DevTools knows them by their name, which has the class and id of all three.
 *
 * The host never reports the key's edge, so those are gathered here before any node is written.
 * Entries are numbered in the order of the maps' edges. */
#ifndef JITLAMP_HEAP_WEAK_ENTRIES_H
#define JITLAMP_HEAP_WEAK_ENTRIES_H

#include "runtime/heap/writer.h"

/* In a key's list. Links are entries' numbers plus one, and 0 ends the list. */
typedef struct weak_entry {
    uint32_t value; /* an ordinal */
    uint32_t next;
} weak_entry;

typedef struct weak_entries {
    /* Sets of ordinals. */
    ranked *maps;
    ranked *keys;
    ranked *labelled; /* maps, keys and values */
    uint32_t *lists;  /* by rank among the keys */
    /* By rank among the labelled. Ids are kept only if they are the host's. */
    uint32_t *names;
    uint32_t *ids;
    weak_entry *entries;
} weak_entries;

/* Sets the writer's `weak_entries`, if the survey met any. */
void weak_entries_gather(writer *writer) INTERNAL(weak_entries_gather);

/* Writes the entries' names in their order, as strings. Every node must have its label. */
void weak_entries_write_names(writer *writer) INTERNAL(weak_entries_write_names);

/* The first link of the entries that have this key. */
static inline uint32_t weak_entries_of_key(const weak_entries *all, uint32_t ordinal)
{
    return ranked_has(all->keys, ordinal) ? all->lists[ranked_rank(all->keys, ordinal)] : 0;
}

static inline void weak_entries_label(weak_entries *all, uint32_t ordinal, uint32_t name,
                                      uint32_t id)
{
    if (!ranked_has(all->labelled, ordinal))
        return;
    uint32_t rank = ranked_rank(all->labelled, ordinal);
    all->names[rank] = name;
    if (all->ids)
        all->ids[rank] = id;
}

#endif
