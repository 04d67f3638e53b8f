#include "tools/symbolize/table/cached.h"

#include "tools/system/cache.h"

/* Other directories may lead to other debug files, so each list of them has a table of its own. */
static jitlamp_status find_path(const program *program, char **path, jitlamp_error *error)
{
    const jitlamp_program_options *options = &program->search.options;
    char *real = realpath(program->elf->path, NULL);
    /* The real path of /proc/PID/root/FILE may be another file's. */
    bool has_path = real && file_is_same(real, program->elf->path);
    uint64_t hash = has_path ? XXH3_64bits(real, strlen(real)) : 0;
    free(real);
    for (const char *const *at = options->debug_directories; *at; at++)
        hash = hash_mix(hash, XXH3_64bits(*at, strlen(*at)));
    return has_path ? cache_path(options->cache_directory, hash, "addresses", path, error)
                    : JITLAMP_OK;
}

jitlamp_status cached_table_open(cached_table *cached, const program *program, jitlamp_error *error)
{
    jitlamp_status status =
        program_has_dwarf(program) ? find_path(program, &cached->path, error) : JITLAMP_OK;
    if (status || !cached->path)
        return status;
    input input = {0};
    status = cache_open(&input, cached->path, NULL);
    if (status && status != JITLAMP_ERROR_BAD_FILE)
        return JITLAMP_OK;
    table_result result = table_open(&cached->table, input);
    uint64_t fingerprint = 0;
    status = result == TABLE_NO_MEMORY ? FAIL_NO_MEMORY(error)
                                       : program_fingerprint(program, &fingerprint, error);
    bool is_usable = result == TABLE_OK && fingerprint == cached->table.header.fingerprint;
    cached->state = is_usable ? CACHED_USABLE : CACHED_BAD;
    if (!is_usable)
        input_discard(&cached->table.input);
    return status;
}

void cached_table_close(cached_table *cached)
{
    table_close(&cached->table);
    free(cached->path);
}

table_result cached_table_find(cached_table *cached, uint64_t address, stored_nodes *scratch,
                               frames *frames)
{
    if (atomic_load_explicit(&cached->state, memory_order_relaxed) != CACHED_USABLE)
        return TABLE_BAD;
    table_result result = table_find(&cached->table, address, scratch, frames);
    if (result == TABLE_BAD)
        cached->state = CACHED_BAD;
    return result;
}
