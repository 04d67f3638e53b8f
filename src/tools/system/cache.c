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
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#define PREFIX "jitlamp-"

static const uint64_t most_bytes = (uint64_t)2 << 30;

enum {
    MOST_FILES = 4096,
    SHARE_OF_FREE_ROOM = 8, /* an unasked file takes at most an eighth */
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

static bool is_private(const struct stat *status)
{
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

jitlamp_status cache_open(input *input, const char *path, jitlamp_error *error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW);
    if (descriptor < 0)
        return file_failure("open", path, error);
    struct stat about;
    jitlamp_status status = JITLAMP_OK;
    if (fstat(descriptor, &about) || !is_private(&about))
        status = FAIL(error, JITLAMP_ERROR_BAD_FILE, "another user may have written %s", path);
    if (!status) {
        futimens(descriptor, (struct timespec[]){{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}});
        status = input_from_descriptor(input, descriptor, path, error);
    }
    close(descriptor);
    return status;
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

/* Under sudo, HOME may still be the user's, where root's folders would lock that user out. A
 * folder such as /tmp is everyone's. */
static bool is_in_own_folder(const char *path)
{
    char *folder = strdup(path);
    if (!folder)
        return false;
    struct stat about;
    bool is_found = false;
    for (char *slash; !is_found && (slash = strrchr(folder, '/'));) {
        *slash = 0;
        is_found = !stat(*folder ? folder : "/", &about);
    }
    free(folder);
    return (is_found || !stat(".", &about)) &&
           (about.st_uid == geteuid() || about.st_mode & S_IWOTH);
}

/* A write past the limit on a file's size would raise SIGXFSZ. */
static bool has_room(const char *folder, uint64_t size)
{
    struct rlimit limit;
    struct statvfs disk;
    return !getrlimit(RLIMIT_FSIZE, &limit) && size <= limit.rlim_cur && !statvfs(folder, &disk) &&
           size <= (uint64_t)disk.f_bavail * disk.f_frsize / SHARE_OF_FREE_ROOM;
}

/* The lock's last holder may have renamed the draft, or deleted it, since it was opened here. */
static int lock_draft(const char *draft)
{
    int descriptor = open(draft, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW, 0600);
    if (descriptor < 0)
        return -1;
    struct stat about;
    if (!flock(descriptor, LOCK_EX | LOCK_NB) && !fstat(descriptor, &about) &&
        S_ISREG(about.st_mode) && is_private(&about) && file_stamp_of(draft).inode == about.st_ino)
        return descriptor;
    close(descriptor);
    return -1;
}

bool cache_claim(output *output, const char *path, uint64_t size)
{
    *output = (struct output){.descriptor = -1, .path = strdup(path)};
    char *folder = folder_of(path), *draft;
    if (folder && output->path && is_in_own_folder(path) &&
        !output_make_directories(folder, NULL) && has_room(folder, size) &&
        asprintf(&draft, "%s.draft", path) >= 0) {
        output->draft = draft;
        output->descriptor = lock_draft(draft);
    }
    free(folder);
    if (output->descriptor < 0)
        output_close(output);
    return output->descriptor >= 0;
}

typedef struct cached_file {
    uint64_t used; /* the time */
    uint64_t size;
    const char *name;
} cached_file;

typedef VECTOR(cached_file) cached_files;

/* Also deletes the drafts that killed processes left long ago; the others count as files. The
 * folder may be the host's own, so other names are left alone. */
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
        bool is_draft = strstr(name, ".draft");
        if (is_draft && status.st_mtime < time(NULL) - OLDEST_DRAFT_SECONDS) {
            unlinkat(descriptor, name, 0);
            continue;
        }
        cached_file file = {(uint64_t)(is_draft ? status.st_mtime : status.st_atime),
                            (uint64_t)status.st_size, arena_copy(names, name, strlen(name))};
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
