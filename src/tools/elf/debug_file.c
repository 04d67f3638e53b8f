#include "tools/elf/debug_file.h"

#include "base/status.h"
#include "tools/elf/build_id.h"

/* What a file says of the one that it wants. */
typedef struct wanted {
    const char *name;
    const uint8_t *id;
    size_t id_size;
    uint32_t checksum;
    bool is_supplementary; /* the id is in .debug_sup, and is no build id */
} wanted;

bool debug_file_has_dwarf(const elf_file *file)
{
    return elf_find(file, ".debug_info") || elf_find(file, ".debug_info.dwo");
}

void debug_file_attach(elf_file *debug, const elf_file *stripped)
{
    /* A move keeps the size. A file that was rebuilt from memory calls a whole segment .text. */
    jitlamp_range before = elf_range_of(debug, ".text"), now = elf_range_of(stripped, ".text");
    bool is_same = before.start && now.start && before.length == now.length;
    debug->stripped = stripped;
    debug->shift = is_same && stripped->type != ET_REL ? now.start - before.start : 0;
}

static bool has_id(const wanted *wanted, const uint8_t *id, size_t size)
{
    return size == wanted->id_size &&
           (!size || (id && wanted->id && !memcmp(id, wanted->id, size)));
}

/* The lookup of a program's debug file. */
typedef struct debug_lookup {
    file_lookup lookup;
    wanted wanted;
    bool takes_symbols_alone;
    bool has_met_symbols_alone;
} debug_lookup;

/* Returns NULL, or how the candidate differs from the file that is wanted. */
static const char *compare_builds(const wanted *wanted, const elf_file *candidate)
{
    if (wanted->id_size && candidate->build_id)
        return has_id(wanted, candidate->build_id, candidate->build_id_size)
                   ? NULL
                   : "its build id differs";
    bool matches = wanted->name && input_checksum(&candidate->input) == wanted->checksum;
    return matches ? NULL : "its checksum differs";
}

static const char *check_debug_file(void *context, const elf_file *candidate)
{
    debug_lookup *debug = context;
    search *search = debug->lookup.search;
    if (!debug_file_has_dwarf(candidate)) {
        bool has_names =
            elf_find(candidate, ".symtab") && !compare_builds(&debug->wanted, candidate);
        debug->has_met_symbols_alone |= has_names;
        return has_names && debug->takes_symbols_alone ? NULL : "it has no debug info";
    }
    const char *difference = compare_builds(&debug->wanted, candidate);
    if (difference && !search->other_build)
        search->other_build = arena_copy(&search->memory, candidate->path, strlen(candidate->path));
    return difference;
}

static wanted read_debug_link(const elf_file *stripped)
{
    wanted wanted = {.id = stripped->build_id, .id_size = stripped->build_id_size};
    const elf_section *section = elf_find(stripped, ".gnu_debuglink");
    if (section) {
        cursor link = elf_cursor(stripped, section);
        const char *name = cursor_string(&link);
        cursor_skip(&link, -(strlen(name) + 1) & 3);
        wanted.checksum = (uint32_t)cursor_number(&link, 4);
        wanted.name = link.fault || !*name ? NULL : name;
    }
    return wanted;
}

static void try_debug_files(file_lookup *lookup, const wanted *wanted, const char *directory)
{
    const search *search = lookup->search;
    file_lookup_try_build_id(lookup, build_id_spell(wanted->id, wanted->id_size).text);
    if (wanted->name) {
        file_lookup_try(lookup, "%s/%s", directory, wanted->name);
        file_lookup_try(lookup, "%s/.debug/%s", directory, wanted->name);
        for (size_t at = 0; at < search->directories.count; at++) {
            file_lookup_try(lookup, "%s%s/%s", search->directories.items[at],
                            search_inner_path(search, directory), wanted->name);
            file_lookup_try(lookup, "%s/%s", search->directories.items[at], wanted->name);
        }
    }
    file_lookup_try_debuginfod(lookup, wanted->id, wanted->id_size);
}

jitlamp_status debug_file_find(search *search, const elf_file *stripped, elf_file **found,
                               jitlamp_error *error)
{
    char *directory = search_directory_of(search, stripped->path);
    if (!directory)
        return FAIL_NO_MEMORY(error);
    debug_lookup debug = {
        .lookup = {.search = search, .check = check_debug_file, .context = &debug},
        .wanted = read_debug_link(stripped)};
    file_lookup *lookup = &debug.lookup;
    try_debug_files(lookup, &debug.wanted, directory);
    /* The debug file of a build without -g still has the names that were stripped. */
    if (debug.has_met_symbols_alone && !elf_find(stripped, ".symtab")) {
        debug.takes_symbols_alone = true;
        map_clear(&lookup->tried);
        try_debug_files(lookup, &debug.wanted, directory);
    }
    free(directory);
    *found = lookup->found;
    if (!debug.wanted.name && !debug.wanted.id_size)
        search_warn(search, "%s has no debug info, and names no file that has", stripped->path);
    else if (*found && !debug_file_has_dwarf(*found))
        search_warn(search, "%s has only symbols, and no debug info", (*found)->path);
    bool is_sought = debug.wanted.name || debug.wanted.id_size;
    return file_lookup_finish(lookup, is_sought ? "the debug info of" : NULL, stripped->path,
                              error);
}

static wanted read_alternate_link(const elf_file *file)
{
    const elf_section *gnu = elf_find(file, ".gnu_debugaltlink");
    const elf_section *section = gnu ? gnu : elf_find(file, ".debug_sup");
    if (!section)
        return (wanted){0};
    cursor link = elf_cursor(file, section);
    cursor_skip(&link, gnu ? 0 : 3);
    const char *name = cursor_string(&link);
    uint64_t size = gnu ? cursor_left(&link) : cursor_uleb(&link);
    cursor id = cursor_take(&link, size);
    return (wanted){name, id.at, cursor_left(&id), 0, !gnu};
}

static const char *check_alternate(void *context, const elf_file *candidate)
{
    const wanted *link = context;
    wanted own = link->is_supplementary
                     ? read_alternate_link(candidate)
                     : (wanted){.id = candidate->build_id, .id_size = candidate->build_id_size};
    return has_id(link, own.id, own.id_size) ? NULL : "its build id differs";
}

jitlamp_status debug_file_find_alternate(search *search, const elf_file *file, elf_file **found,
                                         jitlamp_error *error)
{
    *found = NULL;
    wanted wanted = read_alternate_link(file);
    if (!wanted.name || !*wanted.name)
        return JITLAMP_OK;
    char *directory = search_directory_of(search, file->path);
    if (!directory)
        return FAIL_NO_MEMORY(error);
    file_lookup lookup = {.search = search, .check = check_alternate, .context = &wanted};
    if (*wanted.name == '/') {
        file_lookup_try(&lookup, "%s%s", search->root, wanted.name);
        file_lookup_try(&lookup, "%s", wanted.name);
    } else {
        file_lookup_try(&lookup, "%s/%s", directory, wanted.name);
    }
    file_lookup_try_build_id(&lookup, build_id_spell(wanted.id, wanted.id_size).text);
    /* A distribution's debug package may be unpacked anywhere. */
    const char *shared = strstr(wanted.name, "/.dwz/");
    for (size_t at = 0; shared && at < search->directories.count; at++)
        file_lookup_try(&lookup, "%s%s", search->directories.items[at], shared);
    file_lookup_try(&lookup, "%s/%s", directory, basename(wanted.name));
    file_lookup_try_debuginfod(&lookup, wanted.id, wanted.id_size);
    free(directory);
    *found = lookup.found;
    return file_lookup_finish(&lookup, "the alternate debug file", wanted.name, error);
}
