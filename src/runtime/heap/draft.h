/* A file that is written beside its target, and takes the target's name once it is whole. */
#ifndef JITLAMP_HEAP_DRAFT_H
#define JITLAMP_HEAP_DRAFT_H

#include "base/internal.h"

#include <jitlamp/base.h>

#include <limits.h>

/* All zeros is a draft of nothing, which commits and closes without effect. */
typedef struct draft_file {
    bool is_open;
    int directory; /* held open, since the host may change its own */
    int file;
    char name[40];
    char target[NAME_MAX + 1];
} draft_file;

jitlamp_status draft_open(draft_file *draft, const char *path, jitlamp_error *error)
    INTERNAL(draft_open);

/* These two return 0 or an errno value. The first is a sink. */
int draft_write(void *context, const void *bytes, size_t count) INTERNAL(draft_write);
int draft_commit(draft_file *draft) INTERNAL(draft_commit);

/* Closes this process's descriptor of the file, once another process writes it. */
void draft_hand_over(draft_file *draft) INTERNAL(draft_hand_over);

/* The draft's name is no longer ours to remove: some process has renamed or removed it. */
void draft_disown(draft_file *draft) INTERNAL(draft_disown);

/* Removes the file, unless it has been committed or disowned. */
void draft_close(draft_file *draft) INTERNAL(draft_close);

/* Describes an errno value, and leaves it in errno. `path` is NULL for the host's sink. */
jitlamp_status draft_failure(const char *path, int number, jitlamp_error *error)
    INTERNAL(draft_failure);

#endif
