#include "tools/index/paths.h"

#include "tools/dwarf/line_header.h"
#include "tools/dwarf/root.h"

enum {
    MOST_WEIGHT = 1 << 19 /* in files and units */
};

typedef struct file_list {
    struct file_list *older;
    line_header header;
    uint64_t *keys;
} file_list;

/* A damaged list costs a warning and its paths, and the unit's names are still indexed. */
static file_list *read_list(paths *paths, const unit *unit, jitlamp_error *fault)
{
    file_list *list = arena_allocate(&paths->memory, sizeof *list);
    if (!list)
        return NULL;
    list->older = paths->newest;
    paths->newest = list;
    if (!line_header_read(&list->header, unit, fault))
        list->header.files.count = 0;
    if (fault->status && fault->status != JITLAMP_ERROR_NO_MEMORY) {
        search_warn(unit->file->search, "%s", fault->message);
        fault->status = JITLAMP_OK;
    }
    paths->weight += list->header.files.count;
    list->keys = arena_allocate(&paths->memory, list->header.files.count * sizeof *list->keys);
    return list->keys ? list : NULL;
}

static file_list *list_of(paths *paths, unit_header *owner, jitlamp_error *fault)
{
    file_list *list = (file_list *)(uintptr_t)map_get(&paths->lists, (uintptr_t)owner);
    unit unit;
    if (list || fault->status || !unit_open(&unit, owner, fault))
        return list;
    uint64_t table = hash_mix(hash_mix((uintptr_t)unit.line_file + header_is_of_type(owner),
                                       unit.has_line_table ? unit.line_offset : UINT64_MAX),
                              (uintptr_t)unit.directory);
    list = (file_list *)(uintptr_t)map_get(&paths->lists, table);
    list = list ? list : read_list(paths, &unit, fault);
    /* A type unit is asked about once or twice, and is quick to open. */
    paths->weight += !header_is_of_type(owner);
    if (list && map_put(&paths->lists, table, (uintptr_t)list) &&
        (header_is_of_type(owner) || map_put(&paths->lists, (uintptr_t)owner, (uintptr_t)list)))
        return list;
    (void)FAULT_NO_MEMORY(fault);
    return NULL;
}

uint64_t paths_record(paths *paths, symbol_records *records, unit_header *owner, uint64_t file,
                      jitlamp_error *fault)
{
    if (owner != paths->recent_owner) {
        paths->recent = owner ? list_of(paths, owner, fault) : NULL;
        paths->recent_owner = paths->recent ? owner : NULL;
    }
    file_list *list = paths->recent;
    if (!list || file >= list->header.files.count)
        return 0;
    if (!list->keys[file]) {
        const char *path = line_header_path(&list->header, file, &paths->memory, fault);
        list->keys[file] = path ? records_add_path(records, path, fault) : 0;
    }
    return list->keys[file];
}

void paths_trim(paths *paths)
{
    if (paths->weight > MOST_WEIGHT)
        paths_release(paths);
}

void paths_release(paths *paths)
{
    for (file_list *list = paths->newest; list; list = list->older)
        line_header_release(&list->header);
    map_release(&paths->lists);
    arena_release(&paths->memory);
    *paths = (struct paths){0};
}
