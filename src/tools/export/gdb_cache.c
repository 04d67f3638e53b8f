#include "tools/export/gdb_cache.h"

#include "tools/elf/build_id.h"
#include "tools/export/gdb_index.h"
#include "tools/system/cache.h"

#include <stdio.h>

jitlamp_status gdb_cache_check(const program *program, jitlamp_error *error)
{
    const elf_file *file = program->dwarf->elf;
    if (program->alternate && file->build_id)
        file = program->alternate->elf;
    if (!file->build_id)
        return FAIL(error, JITLAMP_ERROR_INVALID,
                    "%s has no build id, by which gdb's cache knows a file: link it with "
                    "-Wl,--build-id, or use --gdb-index",
                    file->path);
    char *directory;
    jitlamp_status status = cache_folder_of("gdb", "", &directory, error);
    free(directory);
    return status;
}

static jitlamp_status write_entry(const char *directory, const elf_file *file, const text *index,
                                  const export_request *request, const char *what,
                                  jitlamp_error *error)
{
    char *path;
    if (asprintf(&path, "%s/%s.gdb-index", directory,
                 build_id_spell(file->build_id, file->build_id_size).text) < 0)
        return FAIL_NO_MEMORY(error);
    jitlamp_status status = output_save_private(path, index->items, index->count, error);
    if (!status && request->wrote)
        request->wrote(what, path);
    free(path);
    return status;
}

jitlamp_status gdb_cache_write(program *program, const export_request *request, const text *index,
                               jitlamp_error *error)
{
    char *directory;
    jitlamp_status status = cache_folder_of("gdb", "", &directory, error);
    status = status ? status : output_make_directories(directory, error);
    if (!status && program->alternate) {
        text units = {0};
        status = gdb_index_build_alternate(program->alternate, &units, error);
        if (!status)
            status = write_entry(directory, program->alternate->elf, &units, request,
                                 "gdb's cache of the dwz file", error);
        free(units.items);
    }
    const elf_file *file = program->dwarf->elf;
    status = status ? status : write_entry(directory, file, index, request, "gdb's cache", error);
    free(directory);
    if (status)
        return status;
    search_warn(&program->search, "gdb reads its cache only after `set index-cache enabled on`, "
                                  "which belongs in ~/.gdbinit");
    if (elf_find(file, ".gdb_index") || elf_find(file, ".debug_names"))
        search_warn(&program->search,
                    "%s has an index of its own, which gdb tries before its cache", file->path);
    return JITLAMP_OK;
}
