/* The whole paths of the source files that a unit refers to. Each is put together once. */
#ifndef JITLAMP_TOOLS_SYMBOLIZE_UNIT_PATHS_H
#define JITLAMP_TOOLS_SYMBOLIZE_UNIT_PATHS_H

#include "tools/dwarf/identity.h"
#include "tools/dwarf/line_header.h"

/* All zeros has no files. */
typedef struct unit_paths {
    const unit_header *unit;
    const line_header *header;
    const char **own;
    map foreign; /* from a hash of another unit and a file of its line table */
    arena memory;
} unit_paths;

/* `header` must outlive the paths. False when memory has run out. */
bool unit_paths_init(unit_paths *paths, const unit_header *unit, const line_header *header);
void unit_paths_release(unit_paths *paths);

/* Each of these is NULL if there is no such file. */
const char *unit_paths_get(unit_paths *paths, uint64_t file, jitlamp_error *fault);
const char *unit_paths_declaring(unit_paths *paths, const identity *identity, jitlamp_error *fault);

#endif
