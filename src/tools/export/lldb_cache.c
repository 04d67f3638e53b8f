/* An entry is a signature, a table of strings, and tables of rows that each pair a string with a
 * reference to DWARF. Numbers are in the host's byte order, and lldb sorts the rows as it loads
 * them. lldb does not check these rows as it does those of .debug_names, so none is lost. */
#include "tools/export/lldb_cache.h"

#include "tools/export/lldb_names.h"
#include "tools/export/lldb_version.h"
#include "tools/system/output.h"

#include <unistd.h>

enum {
    VERSION = 2,
    END_OF_TABLES = 255,
    TABLE_HEADER_SIZE = 9,
    ROW_SIZE = 12,
    /* A reference, from its low bits: an offset, a split file's number, whether there is such a
     * number, and whether the offset is in .debug_types. */
    FILE_SHIFT = 40,
    PACKAGE_NUMBER = (1 << 22) - 1,
    IS_SPLIT_SHIFT = 62,
    IS_IN_TYPES_SHIFT = 63
};

static char *put(char *at, const void *bytes, size_t count)
{
    return (char *)memcpy(at, bytes, count) + count;
}

static char *put_word(char *at, uint64_t value)
{
    uint32_t word = (uint32_t)value;
    return put(at, &word, sizeof word);
}

/* A .dwo file goes by its skeleton's index among the program's units. */
static uint64_t reference_to(const lldb_unit *unit)
{
    const unit_header *header = unit->header, *skeleton = unit->skeleton;
    uint64_t reference = header->offset | (uint64_t)(header->section == SECTION_TYPES)
                                              << IS_IN_TYPES_SHIFT;
    if (!header->file->is_split)
        return reference;
    uint64_t number = header->file->is_package || !skeleton
                          ? PACKAGE_NUMBER
                          : (uint64_t)(skeleton - skeleton->file->units.items);
    return reference | number << FILE_SHIFT | 1ULL << IS_SPLIT_SHIFT;
}

/* lldb takes an entry to be complete, and does not notice when a .dwo file turns up later. */
static jitlamp_status check_units(const lldb_names *found, const program *program,
                                  jitlamp_error *error)
{
    const char *path = program->elf->path;
    for (size_t at = 0; at < found->units.count; at++) {
        const lldb_unit *unit = &found->units.items[at];
        if (unit->lacks_split)
            return FAIL(error, JITLAMP_ERROR_NOT_FOUND,
                        "cannot write lldb's cache for %s: split debug info is missing, and lldb "
                        "would go on missing its names once it is back",
                        path);
        if (unit->is_objective_c)
            return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                        "cannot write lldb's cache for %s: Objective-C is not supported", path);
    }
    return program->search.warnings.count
               ? FAIL(error, JITLAMP_ERROR_BAD_FILE,
                      "cannot write lldb's cache for %s: part of its debug info is damaged", path)
               : JITLAMP_OK;
}

static void write_tables(const lldb_names *found, const uint32_t *string_offsets,
                         const uint64_t *row_counts, char *at)
{
    char *rows[LLDB_TABLE_COUNT] = {0};
    at = put_word(put(at, "DIDX", 4), VERSION);
    for (int table = 0; table < LLDB_TABLE_COUNT; table++) {
        if (!row_counts[table])
            continue;
        *at++ = (char)table;
        rows[table] = put_word(put(at, "N2DI", 4), row_counts[table]);
        at = rows[table] + ROW_SIZE * row_counts[table];
    }
    *at = (char)END_OF_TABLES;
    for (size_t index = 0; index < found->units.count; index++) {
        const lldb_unit *unit = &found->units.items[index];
        uint64_t base = reference_to(unit);
        for (size_t number = 0; number < unit->record_count; number++) {
            const lldb_record *record = &unit->records[number];
            uint64_t reference = base + record->offset;
            char *row = put_word(rows[record->table], string_offsets[record->name]);
            rows[record->table] = put(row, &reference, sizeof reference);
        }
    }
}

static jitlamp_status encode(const lldb_names *found, const text *signature, const char *path,
                             text *bytes, jitlamp_error *error)
{
    uint64_t row_counts[LLDB_TABLE_COUNT] = {0}, strings_size = 1, tables_size = 4 + 4 + 1;
    for (size_t at = 0; at < found->names.count; at++)
        strings_size += found->names.items[at].length + 1;
    for (size_t index = 0; index < found->units.count; index++)
        for (size_t at = 0; at < found->units.items[index].record_count; at++)
            row_counts[found->units.items[index].records[at].table]++;
    uint64_t reach = strings_size;
    for (int table = 0; table < LLDB_TABLE_COUNT; table++) {
        tables_size += row_counts[table] ? TABLE_HEADER_SIZE + ROW_SIZE * row_counts[table] : 0;
        reach |= row_counts[table];
    }
    if (reach > UINT32_MAX)
        return FAIL(error, JITLAMP_ERROR_LIMIT,
                    "cannot write lldb's cache for %s: its names pass the format's limit of 4 GiB",
                    path);
    size_t size = signature->count + 4 + 4 + strings_size + tables_size;
    uint32_t *string_offsets = calloc(found->names.count + 1, sizeof *string_offsets);
    if (!string_offsets || !VECTOR_RESERVE(bytes, size)) {
        free(string_offsets);
        return FAIL_NO_MEMORY(error);
    }
    bytes->count = size;
    char *at = put(bytes->items, signature->items, signature->count);
    char *strings = put_word(put(at, "STAB", 4), strings_size);
    at = put(strings, "", 1);
    for (size_t index = 0; index < found->names.count; index++) {
        string_offsets[index] = (uint32_t)(at - strings);
        at = put(at, found->names.items[index].text, found->names.items[index].length + 1);
    }
    write_tables(found, string_offsets, row_counts, at);
    free(string_offsets);
    return JITLAMP_OK;
}

/* The entries are all alike, so they share one file where hard links are allowed. */
static jitlamp_status write_entries(const lldb_key *key, const text *bytes,
                                    const export_request *request, jitlamp_error *error)
{
    jitlamp_status status = output_make_directories(key->directory, error);
    for (size_t at = 0; at < key->entry_count && !status; at++) {
        const char *entry = key->entries[at];
        if (at)
            unlink(entry);
        if (!at || link(key->entries[0], entry))
            status = output_save_private(entry, bytes->items, bytes->count, error);
        if (!status && request->wrote)
            request->wrote("lldb's cache", entry);
    }
    return status;
}

jitlamp_status lldb_cache_build(lldb_cache *cache, program *program, const export_request *request,
                                jitlamp_error *error)
{
    const char *path = program->elf->path;
    jitlamp_status status = lldb_version_find(&cache->version, error);
    if (status)
        return status;
    lldb_key *key = &cache->key;
    key->rules = cache->version >= 20 ? LLDB_RULES_20 : LLDB_RULES_19;
    if (key->rules == LLDB_RULES_20 && elf_find(program->dwarf->elf, ".debug_names"))
        return FAIL(error, JITLAMP_ERROR_INVALID,
                    "%s has a .debug_names, which lldb %u reads in place of this cache: remove it "
                    "with `objcopy --remove-section=.debug_names`",
                    program->dwarf->elf->path, cache->version);
    lldb_names found = {0};
    /* The file's time is taken first, so that a change during the scan makes the entry stale. */
    status = lldb_key_make(key, program, error);
    status = status ? status : lldb_names_collect(&found, program, request, key->rules, error);
    status = status ? status : check_units(&found, program, error);
    status = status ? status : encode(&found, &key->signature, path, &cache->bytes, error);
    lldb_names_release(&found);
    return status;
}

jitlamp_status lldb_cache_write(const lldb_cache *cache, program *program,
                                const export_request *request, jitlamp_error *error)
{
    jitlamp_status status = write_entries(&cache->key, &cache->bytes, request, error);
    if (!status)
        search_warn(&program->search,
                    "lldb %u reads its cache only after `settings set "
                    "symbols.enable-lldb-index-cache true`, which belongs in ~/.lldbinit",
                    cache->version);
    return status;
}

void lldb_cache_release(lldb_cache *cache)
{
    free(cache->bytes.items);
    lldb_key_release(&cache->key);
}
