/* The public interface: taking an index from the cache, or building it. */
#include "tools/index/index.h"

#include "tools/elf/debuginfod.h"
#include "tools/index/by_name.h"
#include "tools/index/by_pattern.h"
#include "tools/index/collect.h"
#include "tools/index/merge.h"
#include "tools/index/sources.h"
#include "tools/system/cache.h"

#include <stdio.h>

struct jitlamp_index {
    char *path;
    char *cache_path; /* or NULL */
    search settings;  /* holds a copy of the program's options */
    progress_report progress;
    unsigned workers;
    pthread_mutex_t lock; /* for building again */
    _Atomic(store *) store;
};

static jitlamp_status write_store(const jitlamp_index *index, program *program,
                                  const symbol_records *sets, bool is_cached, store **store,
                                  jitlamp_error *error)
{
    output output;
    input input;
    jitlamp_status status = is_cached ? cache_create(&output, index->cache_path, error)
                                      : output_create_in_memory(&output, error);
    if (status)
        return status;
    status = merge_records(sets, index->workers, &program->search, &output, error);
    status = status ? status : program_check(program, error);
    status = status ? status : output_commit(&output, error);
    status = status ? status : input_from_descriptor(&input, output.descriptor, output.path, error);
    output_close(&output);
    if (status)
        return status;
    *store = store_open(input);
    if (!*store)
        return FAIL_NO_MEMORY(error);
    (*store)->is_cached = is_cached;
    (*store)->is_new = true;
    if (is_cached)
        cache_trim(index->cache_path);
    return JITLAMP_OK;
}

static jitlamp_status scan_and_store(const jitlamp_index *index, program *program, store **store,
                                     jitlamp_error *error)
{
    symbol_records *sets = aligned_alloc(_Alignof(symbol_records), index->workers * sizeof *sets);
    if (!sets)
        return FAIL_NO_MEMORY(error);
    for (unsigned worker = 0; worker < index->workers; worker++)
        sets[worker] = (symbol_records){.program = program};
    aliases aliases = {0};
    jitlamp_status status =
        aliases_build(&aliases, program)
            ? collect_symbols(program, &aliases, sets, index->workers, index->progress, error)
            : FAIL_NO_MEMORY(error);
    *store = NULL;
    if (!status && index->cache_path && !program->search.is_unrepeatable &&
        write_store(index, program, sets, true, store, error))
        search_warn(&program->search, "the index is not cached: %s", error->message);
    if (!status && !*store)
        status = write_store(index, program, sets, false, store, error);
    for (unsigned worker = 0; worker < index->workers; worker++)
        records_release(&sets[worker]);
    free(sets);
    aliases_release(&aliases);
    return status;
}

static jitlamp_status build(const jitlamp_index *index, store **store, jitlamp_error *error)
{
    program program;
    jitlamp_status status = program_open(&program, index->path, &index->settings.options,
                                         index->cache_path != NULL, index->workers, error);
    if (!status && !program.dwarf->units.count)
        status = FAIL(error, JITLAMP_ERROR_NOT_FOUND, "%s has no debug info", index->path);
    status = status ? status : scan_and_store(index, &program, store, error);
    program_close(&program);
    return status;
}

static store *recall(const jitlamp_index *index)
{
    input input;
    jitlamp_error error;
    store *store = !index->cache_path || cache_open(&input, index->cache_path, &error)
                       ? NULL
                       : store_open(input);
    if (store && sources_recall(store, &index->settings.options)) {
        store->is_cached = true;
        return store;
    }
    store_close(store);
    return NULL;
}

/* The same file has the same path from any directory. A link keeps its own name, because files are
 * looked for under that too. */
static char *absolute_path(const char *path)
{
    const char *name = basename(path);
    char *directory = strndup(path, (size_t)(name - path)), *absolute = NULL;
    char *real = directory ? realpath(*directory ? directory : ".", NULL) : NULL;
    if (!real || !*name)
        absolute = strdup(path);
    else if (asprintf(&absolute, "%s/%s", real[1] ? real : "", name) < 0)
        absolute = NULL;
    free(real);
    free(directory);
    return absolute;
}

/* Everything but the files that decides what the index holds. */
static uint64_t hash_of_settings(const jitlamp_index *index)
{
    const char *servers = debuginfod_servers();
    uint64_t hash = hash_mix(XXH3_64bits(index->path, strlen(index->path)),
                             XXH3_64bits(servers, strlen(servers)));
    for (const char *const *at = index->settings.options.debug_directories; *at; at++)
        hash = hash_mix(hash, XXH3_64bits(*at, strlen(*at)));
    return hash;
}

static jitlamp_status set_up(jitlamp_index *index, const char *path,
                             const jitlamp_index_options *given, jitlamp_error *error)
{
    jitlamp_index_options options = {0};
    jitlamp_status status = given ? status_copy_sized(&options, sizeof options,
                                                      SIZE_THROUGH(jitlamp_index_options, threads),
                                                      given, "jitlamp_index_options", error)
                                  : JITLAMP_OK;
    status = status ? status : search_init(&index->settings, options.program, error);
    if (status)
        return status;
    index->progress = (progress_report){options.progress, options.context};
    index->workers = workers_for(options.threads);
    index->path = absolute_path(path);
    if (!index->path)
        return FAIL_NO_MEMORY(error);
    const char **directory = &index->settings.options.cache_directory;
    if (options.cache_directory &&
        !(*directory = arena_copy(&index->settings.memory, options.cache_directory,
                                  strlen(options.cache_directory))))
        return FAIL_NO_MEMORY(error);
    return cache_path(*directory, hash_of_settings(index), "index", &index->cache_path, error);
}

jitlamp_status jitlamp_index_open(const char *path, const jitlamp_index_options *options,
                                  jitlamp_index **result, jitlamp_error *error)
{
    jitlamp_error spare;
    error = error ? error : &spare;
    if (!path || !result)
        return FAIL(error, JITLAMP_ERROR_INVALID, "the path or the place for the index is NULL");
    *result = NULL;
    jitlamp_index *index = calloc(1, sizeof *index);
    if (!index)
        return FAIL_NO_MEMORY(error);
    jitlamp_status status = set_up(index, path, options, error);
    store *store = status ? NULL : recall(index);
    if (!status && !store)
        status = build(index, &store, error);
    if (status) {
        jitlamp_index_close(index);
        return status;
    }
    index->store = store;
    *result = index;
    return JITLAMP_OK;
}

/* Unless another thread has done so already. */
static jitlamp_status replace(jitlamp_index *index, store *damaged, jitlamp_error *error)
{
    pthread_mutex_lock(&index->lock);
    store *new = NULL;
    jitlamp_status status = index->store == damaged ? build(index, &new, error) : JITLAMP_OK;
    if (new) {
        new->older = damaged;
        index->store = new;
    }
    pthread_mutex_unlock(&index->lock);
    return status;
}

static jitlamp_status look_up(const jitlamp_index *index, const store *store, const char *name,
                              jitlamp_match_kind match, jitlamp_symbol_visitor *visit,
                              void *context, jitlamp_error *error)
{
    if (input_check(&store->input, error))
        return JITLAMP_ERROR_BAD_FILE;
    unsigned count = match == JITLAMP_MATCH_NAME ? 1 : index->workers;
    hits *sets = aligned_alloc(_Alignof(hits), count * sizeof *sets);
    if (!sets)
        return FAIL_NO_MEMORY(error);
    for (unsigned set = 0; set < count; set++)
        sets[set] = (hits){.store = store};
    jitlamp_status status =
        match == JITLAMP_MATCH_NAME
            ? find_by_name(sets, name, error)
            : find_by_pattern(sets, count, name, match == JITLAMP_MATCH_REGEX, error);
    status = status ? status : hits_visit(sets, count, visit, context, error);
    for (unsigned set = 0; set < count; set++)
        hits_release(&sets[set]);
    free(sets);
    return status;
}

jitlamp_status jitlamp_index_lookup(jitlamp_index *index, const char *name,
                                    jitlamp_match_kind match, jitlamp_symbol_visitor *visit,
                                    void *context, jitlamp_error *error)
{
    jitlamp_error spare;
    error = error ? error : &spare;
    if (!index || !name || !visit)
        return FAIL(error, JITLAMP_ERROR_INVALID, "the index, the name or the visitor is NULL");
    if ((unsigned)match > JITLAMP_MATCH_REGEX)
        return FAIL(error, JITLAMP_ERROR_INVALID, "%d is no jitlamp_match_kind", (int)match);
    store *store = index->store;
    jitlamp_status status = look_up(index, store, name, match, visit, context, error);
    /* Nothing has been visited yet, so an index that is damaged or overwritten can be replaced. */
    if (status == JITLAMP_ERROR_BAD_FILE && (!store->is_new || input_check(&store->input, NULL))) {
        status = replace(index, store, error);
        store = index->store;
        status = status ? status : look_up(index, store, name, match, visit, context, error);
    }
    return status ? status : input_check(&store->input, error);
}

jitlamp_status index_summarize(jitlamp_index *index, index_summary *summary, jitlamp_error *error)
{
    store *store = index->store;
    bool is_whole = store->is_new || store_read(store, 0, store->block_count * BLOCK_BYTES);
    jitlamp_status status = is_whole ? JITLAMP_OK : replace(index, store, error);
    store = index->store;
    *summary = (index_summary){store->is_cached ? index->cache_path : NULL, store->is_new,
                               store->input.size, store->header->symbol_count,
                               store->header->instance_count};
    return status;
}

void jitlamp_index_close(jitlamp_index *index)
{
    if (!index)
        return;
    store_close(index->store);
    search_release(&index->settings);
    free(index->cache_path);
    free(index->path);
    free(index);
}
