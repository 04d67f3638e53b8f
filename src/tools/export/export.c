/* Every index is built before any file is written, so a refusal leaves no copy behind. */
#include "tools/export/export.h"

#include "tools/export/debug_names.h"
#include "tools/export/debug_names_padding.h"
#include "tools/export/elf_copy.h"
#include "tools/export/gdb_cache.h"
#include "tools/export/gdb_index.h"
#include "tools/export/lldb_cache.h"

#include <limits.h>
#include <stdio.h>

typedef struct indexes {
    text gdb_index;
    text debug_names;
    text more_strings; /* for the end of .debug_str */
    lldb_cache lldb_cache;
} indexes;

static bool is_at(const elf_file *file, const char *path)
{
    return file && file_is_same(file->path, path);
}

/* The copy may take the place of its original, but of no other input. */
static jitlamp_status check_output(const program *program, const char *path, jitlamp_error *error)
{
    bool is_input = (program->debug_elf && is_at(program->elf, path)) ||
                    is_at(program->alternate_elf, path) || is_at(program->package.elf, path);
    for (size_t at = 0; at < program->splits.count && !is_input; at++)
        is_input = is_at(program->splits.items[at].elf, path);
    return is_input ? FAIL(error, JITLAMP_ERROR_INVALID,
                           "%s is an input, and would be lost under a copy of %s: name another "
                           "file with -o",
                           path, program->dwarf->elf->path)
                    : JITLAMP_OK;
}

static jitlamp_status check_program(const program *program, const export_request *request,
                                    jitlamp_error *error)
{
    const elf_file *file = program->dwarf->elf;
    bool is_for_gdb = request->wants_gdb_index || request->wants_gdb_cache;
    if (!program->dwarf->units.count)
        return FAIL(error, JITLAMP_ERROR_NOT_FOUND, "%s has no debug info", request->path);
    if (program->dwarf->is_split)
        return FAIL(error, JITLAMP_ERROR_INVALID,
                    "%s is a split debug file: index the program that it belongs to", file->path);
    /* dwz's alternate file calls itself relocatable, but has no symbols to relocate by. */
    if (file->type == ET_REL && file->symbol_table && (request->output || is_for_gdb))
        return FAIL(error, JITLAMP_ERROR_INVALID,
                    "%s is a relocatable object, whose offsets are not final: link it first",
                    file->path);
    if (request->wants_lldb_cache && request->output && is_at(file, request->output))
        return FAIL(error, JITLAMP_ERROR_INVALID,
                    "lldb's cache would be stale once %s is replaced: run --lldb-cache afterwards",
                    file->path);
    return request->wants_gdb_cache ? gdb_cache_check(program, error) : JITLAMP_OK;
}

/* gdb 13 would prefer the file's own .debug_names to a new .gdb_index. */
static jitlamp_status keep_old_names(const elf_file *file, text *names, jitlamp_error *error)
{
    contents old;
    jitlamp_status status = contents_load(&old, file, ".debug_names", error);
    if (!status && !text_append(names, (const char *)old.data, old.size))
        status = FAIL_NO_MEMORY(error);
    contents_release(&old);
    return status;
}

static jitlamp_status build(program *program, const export_request *request, indexes *indexes,
                            jitlamp_error *error)
{
    const elf_file *file = program->dwarf->elf;
    /* These first two take any warning so far for damage, so they come before all advice. */
    jitlamp_status status = JITLAMP_OK;
    if (request->wants_lldb_cache)
        status = lldb_cache_build(&indexes->lldb_cache, program, request, error);
    if (!status && (request->wants_gdb_index || request->wants_gdb_cache))
        status = gdb_index_build(program, request, &indexes->gdb_index, error);
    if (!status && request->wants_debug_names)
        status = debug_names_build(program, request, &indexes->debug_names, &indexes->more_strings,
                                   error);
    if (!status && request->wants_gdb_index && !request->wants_debug_names)
        status = keep_old_names(file, &indexes->debug_names, error);
    if (!status && !debug_names_pad_for_gdb(&indexes->debug_names, file->is_big_endian))
        status = FAIL_NO_MEMORY(error);
    return status;
}

/* What else a debugger needs before it uses the copy. */
static void advise(program *program, const export_request *request)
{
    search *search = &program->search;
    const char *copy = request->output;
    if (program->debug_elf && !is_at(program->debug_elf, copy))
        search_warn(search,
                    "%s is a copy of the separate debug file %s, and does not run: put it in that "
                    "file's place",
                    copy, program->debug_elf->path);
    char package[PATH_MAX];
    snprintf(package, sizeof package, "%s.dwp", copy);
    if (program->package.elf && !program->debug_elf && !is_at(program->package.elf, package))
        search_warn(search, "debuggers will look for the package %s under the name %s",
                    program->package.elf->path, package);
    const elf_file *alternate = program->alternate_elf;
    if (request->wants_gdb_index && alternate && !elf_find(alternate, ".gdb_index"))
        search_warn(search,
                    "gdb ignores the index until dwz's file has one too: run `jitlamp index FILE "
                    "--gdb-index -o FILE` on %s",
                    alternate->path);
    if (request->wants_debug_names)
        search_warn(search, "gdb will warn that it ignores .debug_names, and %s",
                    request->wants_gdb_index || elf_find(program->dwarf->elf, ".gdb_index")
                        ? "use .gdb_index"
                        : "start no sooner: add --gdb-index");
}

static jitlamp_status write_copy(program *program, const export_request *request,
                                 const indexes *indexes, jitlamp_error *error)
{
    const contents *strings = &program->dwarf->sections[SECTION_STR];
    const text *gdb = &indexes->gdb_index, *names = &indexes->debug_names;
    new_section sections[3];
    size_t count = 0;
    if (request->wants_gdb_index)
        sections[count++] = (new_section){".gdb_index", gdb->items, gdb->count, NULL, 0};
    if (names->count)
        sections[count++] = (new_section){".debug_names", names->items, names->count, NULL, 0};
    if (indexes->more_strings.count)
        sections[count++] = (new_section){".debug_str", strings->data, strings->size,
                                          indexes->more_strings.items, indexes->more_strings.count};
    jitlamp_status status = check_output(program, request->output, error);
    if (!status)
        status = elf_copy_write(program->dwarf->elf, sections, count, request->output, error);
    if (status)
        return status;
    if (request->wrote)
        request->wrote(program->debug_elf ? "an indexed copy of the separate debug file"
                                          : "an indexed copy",
                       request->output);
    advise(program, request);
    return JITLAMP_OK;
}

jitlamp_status export_indexes(const export_request *request, jitlamp_error *error)
{
    program program;
    indexes indexes = {0};
    jitlamp_status status = program_open(&program, request->path, request->program, false,
                                         workers_for(request->threads), error);
    status = status ? status : check_program(&program, request, error);
    status = status ? status : build(&program, request, &indexes, error);
    if (!status && request->output)
        status = write_copy(&program, request, &indexes, error);
    if (!status && request->wants_gdb_cache)
        status = gdb_cache_write(&program, request, &indexes.gdb_index, error);
    if (!status && request->wants_lldb_cache)
        status = lldb_cache_write(&indexes.lldb_cache, &program, request, error);
    free(indexes.gdb_index.items);
    free(indexes.debug_names.items);
    free(indexes.more_strings.items);
    lldb_cache_release(&indexes.lldb_cache);
    program_close(&program);
    return status;
}
