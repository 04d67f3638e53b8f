#include "tools/export/gdb_cache.h"

#include "tools/export/gdb_index.h"
#include "tools/system/output.h"

#include <limits.h>
#include <stdio.h>

static jitlamp_status find_directory(char directory[PATH_MAX], jitlamp_error *error)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    bool has_cache = cache && *cache;
    if (!has_cache && !(home && *home))
        return FAIL(error, JITLAMP_ERROR_INVALID,
                    "cannot tell where gdb's cache is: set HOME or XDG_CACHE_HOME");
    if (snprintf(directory, PATH_MAX, "%s%s/gdb", has_cache ? cache : home,
                 has_cache ? "" : "/.cache") >= PATH_MAX)
        return FAIL(error, JITLAMP_ERROR_LIMIT, "the path of gdb's cache is too long");
    return JITLAMP_OK;
}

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
    char directory[PATH_MAX];
    return find_directory(directory, error);
}

static jitlamp_status write_entry(const char *directory, const elf_file *file, const text *index,
                                  const export_request *request, const char *what,
                                  jitlamp_error *error)
{
    char id[2 * 64 + 1] = "", path[PATH_MAX + sizeof id + 16];
    for (size_t at = 0; at < file->build_id_size && 2 * at + 2 < sizeof id; at++)
        snprintf(id + 2 * at, 3, "%02x", file->build_id[at]);
    snprintf(path, sizeof path, "%s/%s.gdb-index", directory, id);
    output output;
    jitlamp_status status = output_create(&output, path, 0600, error);
    if (status)
        return status;
    status = output_write(&output, 0, index->items, index->count, error);
    status = status ? status : output_commit(&output, error);
    output_close(&output);
    if (!status && request->wrote)
        request->wrote(what, path);
    return status;
}

jitlamp_status gdb_cache_write(program *program, const export_request *request, const text *index,
                               jitlamp_error *error)
{
    char directory[PATH_MAX];
    jitlamp_status status = find_directory(directory, error);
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
    if (status)
        return status;
    search_warn(&program->search, "gdb reads its cache only after `set index-cache enabled on`, "
                                  "which belongs in ~/.gdbinit");
    if (elf_find(file, ".gdb_index") || elf_find(file, ".debug_names"))
        search_warn(&program->search,
                    "%s has an index of its own, which gdb tries before its cache", file->path);
    return JITLAMP_OK;
}
