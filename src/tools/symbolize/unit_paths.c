#include "tools/symbolize/unit_paths.h"

#include "tools/dwarf/root.h"

#include <xxhash.h>

bool unit_paths_init(unit_paths *paths, const unit_header *unit, const line_header *header)
{
    *paths = (unit_paths){.unit = unit, .header = header};
    paths->own = calloc(header->files.count + 1, sizeof *paths->own);
    return paths->own;
}

void unit_paths_release(unit_paths *paths)
{
    free((void *)paths->own);
    map_release(&paths->foreign);
    arena_release(&paths->memory);
}

const char *unit_paths_get(unit_paths *paths, uint64_t file, jitlamp_error *fault)
{
    if (!paths->own || file >= paths->header->files.count)
        return NULL;
    if (!paths->own[file])
        paths->own[file] = line_header_path(paths->header, file, &paths->memory, fault);
    return paths->own[file];
}

/* After LTO or dwz, a function may be declared in another unit, which has its own list of files. */
const char *unit_paths_declaring(unit_paths *paths, const identity *identity, jitlamp_error *fault)
{
    if (!identity->file_owner)
        return NULL;
    if (identity->file_owner == paths->unit)
        return unit_paths_get(paths, identity->file, fault);
    uint64_t key = XXH3_64bits((uint64_t[]){(uintptr_t)identity->file_owner, identity->file}, 16);
    const char *path = (const char *)(uintptr_t)map_get(&paths->foreign, key);
    unit owner;
    if (path || !unit_open(&owner, identity->file_owner, fault))
        return path;
    line_header header;
    if (line_header_read(&header, &owner, fault))
        path = line_header_path(&header, identity->file, &paths->memory, fault);
    line_header_release(&header);
    if (path && !map_put(&paths->foreign, key, (uintptr_t)path))
        (void)FAULT_NO_MEMORY(fault);
    return path;
}
