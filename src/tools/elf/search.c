#include "tools/elf/search.h"

#include "base/status.h"
#include "tools/elf/debuginfod.h"
#include "tools/system/escape.h"

#include <stdarg.h>
#include <stdio.h>
#include <xxhash.h>

enum {
    MOST_WARNINGS = 1000
};

#define USUAL_DIRECTORY "/usr/lib/debug"

/* The options get the list too, and end it with NULL. */
static bool publish_directories(search *search)
{
    if (!VECTOR_RESERVE(&search->directories, 1))
        return false;
    search->directories.items[search->directories.count] = NULL;
    search->options.debug_directories = search->directories.items;
    return true;
}

jitlamp_status search_init(search *search, const jitlamp_program_options *options,
                           jitlamp_error *error)
{
    *search = (struct search){.root = "", .lock = PTHREAD_MUTEX_INITIALIZER};
    if (options) {
        jitlamp_status status = status_copy_sized(&search->options, sizeof search->options,
                                                  SIZE_THROUGH(jitlamp_program_options, context),
                                                  options, "jitlamp_program_options", error);
        if (status)
            return status;
    }
    const char *cache = search->options.cache_directory;
    if (cache &&
        !(search->options.cache_directory = arena_copy(&search->memory, cache, strlen(cache))))
        return FAIL_NO_MEMORY(error);
    static const char *const usual[] = {USUAL_DIRECTORY, NULL};
    const char *const *given = search->options.debug_directories;
    for (given = given ? given : usual; *given; given++) {
        const char *copy = arena_copy(&search->memory, *given, strlen(*given));
        if (!copy || !VECTOR_PUSH(&search->directories, copy))
            return FAIL_NO_MEMORY(error);
    }
    search->options.size = sizeof search->options;
    return publish_directories(search) ? JITLAMP_OK : FAIL_NO_MEMORY(error);
}

jitlamp_status search_set_root(search *search, const char *root, jitlamp_error *error)
{
    if (!root)
        return JITLAMP_OK;
    search->root = root;
    char *directory = arena_allocate(&search->memory, strlen(root) + sizeof USUAL_DIRECTORY);
    if (directory)
        stpcpy(stpcpy(directory, root), USUAL_DIRECTORY);
    return directory && VECTOR_PUSH(&search->directories, directory) && publish_directories(search)
               ? JITLAMP_OK
               : FAIL_NO_MEMORY(error);
}

void search_release(search *search)
{
    free((void *)search->directories.items);
    free(search->tried.items);
    free((void *)search->warnings.items);
    map_release(&search->seen);
    arena_release(&search->memory);
}

void search_restart(search *search)
{
    search->tried.count = search->warnings.count = 0;
    map_release(&search->seen);
}

/* A lasting copy of a string, or NULL if it has been seen before. Call it with the lock held. */
static const char *keep_if_new(search *search, const char *string)
{
    size_t length = strlen(string);
    uint64_t hash = XXH3_64bits(string, length);
    if (map_get(&search->seen, hash))
        return NULL;
    const char *copy = arena_copy(&search->memory, string, length);
    search->is_unrepeatable |= !copy || !map_put(&search->seen, hash, 1);
    return copy;
}

void search_warn(search *search, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *raw;
    int length = vasprintf(&raw, format, arguments);
    va_end(arguments);
    text escaped = {0};
    bool is_whole = length >= 0 && escape_append(&escaped, raw);
    pthread_mutex_lock(&search->lock);
    search->is_unrepeatable |= !is_whole;
    const char *message = search->warnings.count >= MOST_WARNINGS
                              ? "there are too many warnings to show the rest"
                          : is_whole ? escaped.items
                                     : "out of memory for a warning";
    const char *kept = keep_if_new(search, message);
    if (kept)
        search->is_unrepeatable |= !VECTOR_PUSH(&search->warnings, kept);
    if (kept && search->options.warn)
        search->options.warn(search->options.context, kept);
    pthread_mutex_unlock(&search->lock);
    free(escaped.items);
    if (length >= 0)
        free(raw);
}

jitlamp_status search_open(search *search, const char *path, elf_file **file, jitlamp_error *error)
{
    if (search->keeps_stamps) {
        file_stamp stamp = file_stamp_of(path);
        bool is_settled = file_stamp_settle(&stamp);
        pthread_mutex_lock(&search->lock);
        tried_path tried = {keep_if_new(search, path), stamp};
        if (!is_settled || (tried.path && !VECTOR_PUSH(&search->tried, tried)))
            search->is_unrepeatable = true;
        pthread_mutex_unlock(&search->lock);
    }
    return elf_open(path, file, error);
}

void file_lookup_note(file_lookup *lookup, const char *path, const char *remark)
{
    const char *parts[] = {lookup->searched.count ? ", " : "", path, remark ? " (" : "",
                           remark ? remark : "", remark ? ")" : ""};
    for (size_t at = 0; at < sizeof parts / sizeof *parts; at++)
        lookup->is_out_of_memory |= !text_append(&lookup->searched, parts[at], strlen(parts[at]));
}

static void try_path(file_lookup *lookup, const char *path)
{
    uint64_t hash = XXH3_64bits(path, strlen(path));
    if (map_get(&lookup->tried, hash))
        return;
    lookup->is_out_of_memory |= !map_put(&lookup->tried, hash, 1);
    jitlamp_error error;
    elf_file *candidate = NULL;
    jitlamp_status status = search_open(lookup->search, path, &candidate, &error);
    const char *fault = status ? error.message : lookup->check(lookup->context, candidate);
    lookup->is_out_of_memory |= status == JITLAMP_ERROR_NO_MEMORY;
    if (!fault) {
        lookup->found = candidate;
        return;
    }
    file_lookup_note(lookup, path, status == JITLAMP_ERROR_NOT_FOUND ? NULL : fault);
    elf_close(candidate);
}

void file_lookup_try(file_lookup *lookup, const char *format, ...)
{
    if (lookup->found)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *path;
    int length = vasprintf(&path, format, arguments);
    va_end(arguments);
    lookup->is_out_of_memory |= length < 0;
    if (length >= 0) {
        try_path(lookup, path);
        free(path);
    }
}

void file_lookup_try_build_id(file_lookup *lookup, const char *hex)
{
    if (strlen(hex) < 4)
        return;
    for (size_t at = 0; at < lookup->search->directories.count; at++)
        file_lookup_try(lookup, "%s/.build-id/%.2s/%s.debug", lookup->search->directories.items[at],
                        hex, hex + 2);
}

void file_lookup_try_debuginfod(file_lookup *lookup, const uint8_t *id, size_t size)
{
    if (lookup->found || !size || !*debuginfod_servers())
        return;
    jitlamp_error error;
    char *path = debuginfod_fetch(DEBUGINFOD_DEBUG_INFO, id, size, &error);
    if (path)
        try_path(lookup, path);
    else
        file_lookup_note(lookup, "debuginfod", error.message);
    free(path);
    pthread_mutex_lock(&lookup->search->lock);
    lookup->search->is_unrepeatable |= !lookup->found;
    pthread_mutex_unlock(&lookup->search->lock);
}

jitlamp_status file_lookup_finish(file_lookup *lookup, const char *what, const char *name,
                                  jitlamp_error *error)
{
    bool has_failed = !lookup->found && lookup->is_out_of_memory;
    if (!lookup->found && !has_failed && what)
        search_warn(lookup->search, "cannot find %s %s; searched %s", what, name,
                    lookup->searched.count ? lookup->searched.items : "nowhere");
    free(lookup->searched.items);
    map_release(&lookup->tried);
    return has_failed ? FAIL_NO_MEMORY(error) : JITLAMP_OK;
}

const char *search_inner_path(const search *search, const char *path)
{
    size_t length = strlen(search->root);
    bool is_inside = !strncmp(path, search->root, length) && (!path[length] || path[length] == '/');
    return is_inside ? path + length : path;
}

/* Another root is a link in /proc, and realpath would follow it to our own. The kernel has already
 * resolved the paths that a process maps. */
char *search_real_path(const search *search, const char *path)
{
    return search_inner_path(search, path) != path ? strdup(path) : realpath(path, NULL);
}

char *search_directory_of(const search *search, const char *path)
{
    char *real = search_real_path(search, path);
    if (!real)
        return strdup(".");
    *strrchr(real, '/') = 0;
    return real;
}
