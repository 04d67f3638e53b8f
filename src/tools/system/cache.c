#include "tools/system/cache.h"

#include "base/status.h"
#include "containers/keyed.h"
#include "containers/vector.h"
#include "tools/system/arena.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define PREFIX "jitlamp-"

static const uint64_t most_bytes = (uint64_t)2 << 30;

enum {
    MOST_FILES = 4096,
    OLDEST_DRAFT_SECONDS = 60 * 60
};

/* The user's caches are in the result followed by `rest`. NULL or "" if there is no telling. */
static const char *find_home(const char **rest)
{
    const char *stated = secure_getenv("XDG_CACHE_HOME");
    *rest = stated && *stated ? "" : "/.cache";
    return stated && *stated ? stated : secure_getenv("HOME");
}

jitlamp_status cache_folder_of(const char *owner, const char *below, char **folder,
                               jitlamp_error *error)
{
    const char *rest, *home = find_home(&rest);
    *folder = NULL;
    if (!home || !*home)
        return FAIL(error, JITLAMP_ERROR_INVALID,
                    "cannot tell where %s's cache is: set HOME or XDG_CACHE_HOME", owner);
    if (asprintf(folder, "%s%s/%s%s", home, rest, owner, below) >= 0)
        return JITLAMP_OK;
    *folder = NULL;
    return FAIL_NO_MEMORY(error);
}

jitlamp_status cache_path(const char *directory, uint64_t hash, const char *kind, char **path,
                          jitlamp_error *error)
{
    const char *rest = "", *below = directory ? "" : "/jitlamp";
    directory = directory ? directory : find_home(&rest);
    *path = NULL;
    if (!directory || !*directory ||
        asprintf(path, "%s%s%s/" PREFIX "%016" PRIx64 ".%s", directory, rest, below, hash, kind) >=
            0)
        return JITLAMP_OK;
    *path = NULL;
    return FAIL_NO_MEMORY(error);
}

jitlamp_status cache_open(input *input, const char *path, jitlamp_error *error)
{
    utimensat(AT_FDCWD, path, (struct timespec[]){{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}},
              0);
    return input_open(input, path, error);
}

static char *folder_of(const char *path)
{
    return strndup(path, (size_t)(basename(path) - path));
}

jitlamp_status cache_create(output *output, const char *path, jitlamp_error *error)
{
    char *folder = folder_of(path);
    jitlamp_status status = folder ? output_make_directories(folder, error) : FAIL_NO_MEMORY(error);
    free(folder);
    return status ? status : output_create(output, path, error);
}

typedef struct cached_file {
    uint64_t used; /* the time */
    uint64_t size;
    const char *name;
} cached_file;

typedef VECTOR(cached_file) cached_files;

/* Also deletes the drafts that killed processes have left. The folder may be the host's own, so
 * other names are left alone. */
static void list_files(DIR *folder, int descriptor, const char *newest, cached_files *files,
                       arena *names)
{
    for (const struct dirent *item; (item = readdir(folder));) {
        const char *name = item->d_name;
        struct stat status;
        if (strncmp(name, PREFIX, strlen(PREFIX)) != 0 || !strcmp(name, newest) ||
            strspn(name + strlen(PREFIX), "0123456789abcdef") != 16 ||
            fstatat(descriptor, name, &status, AT_SYMLINK_NOFOLLOW))
            continue;
        if (strstr(name, ".draft")) {
            if (status.st_mtime < time(NULL) - OLDEST_DRAFT_SECONDS)
                unlinkat(descriptor, name, 0);
            continue;
        }
        cached_file file = {(uint64_t)status.st_atime, (uint64_t)status.st_size,
                            arena_copy(names, name, strlen(name))};
        if (!file.name || !VECTOR_PUSH(files, file))
            return;
    }
}

void cache_trim(const char *path)
{
    char *folder_path = folder_of(path);
    DIR *folder = folder_path ? opendir(folder_path) : NULL;
    free(folder_path);
    if (!folder)
        return;
    int descriptor = dirfd(folder);
    cached_files files = {0};
    arena names = {0};
    if (descriptor >= 0)
        list_files(folder, descriptor, basename(path), &files, &names);
    uint64_t total = 0;
    bool is_sorted = keyed_sort(files.items, files.count, sizeof *files.items);
    for (size_t at = files.count; is_sorted && at--;) {
        total += files.items[at].size;
        if (total > most_bytes || files.count - at > MOST_FILES)
            unlinkat(descriptor, files.items[at].name, 0);
    }
    free(files.items);
    arena_release(&names);
    closedir(folder);
}
