/* The registration of one range, for a libgcc that keeps a tree. Callers hold the registry's lock.
 * Neither call can fail, and no thread may be unwinding through the range during one. */
#ifndef JITLAMP_JIT_LIBGCC_TREE_H
#define JITLAMP_JIT_LIBGCC_TREE_H

#include "runtime/jit/libgcc.h"

typedef struct libgcc_tree_entry {
    libgcc_object parts[2];
    uint64_t cut; /* where the second part starts, or 0 if the range is registered whole */
} libgcc_tree_entry;

/* `frames` is an .eh_frame of one CIE and one FDE, from frames_write_alone. */
void libgcc_tree_add(const libgcc_calls *calls, libgcc_tree_entry *entry, uint8_t *frames)
    INTERNAL(libgcc_tree_add);
void libgcc_tree_remove(const libgcc_calls *calls, libgcc_tree_entry *entry, uint8_t *frames)
    INTERNAL(libgcc_tree_remove);

#endif
