/* From a unit's file numbers to recorded paths, for one worker. Many type units share one list of
 * files, and an entry may count files as another unit does, so lists are kept for a while. */
#ifndef JITLAMP_TOOLS_INDEX_PATHS_H
#define JITLAMP_TOOLS_INDEX_PATHS_H

#include "tools/index/symbol_records.h"

/* All zeros is empty. */
typedef struct paths {
    map lists; /* by a unit's header, and by its line table */
    struct file_list *newest;
    arena memory;
    size_t weight;
    const unit_header *recent_owner;
    struct file_list *recent;
} paths;

/* The key of a path, or 0 if it is unknown. `owner` may be NULL. */
uint64_t paths_record(paths *paths, symbol_records *records, unit_header *owner, uint64_t file,
                      jitlamp_error *fault);

/* Forgets the lists if they have grown large. */
void paths_trim(paths *paths);
void paths_release(paths *paths);

#endif
