#include "runtime/heap/draft.h"

#include "base/descriptor.h"
#include "base/status.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_DRAFTS = 10000 /* of one process id, in one directory */
};

jitlamp_status draft_failure(const char *path, int number, jitlamp_error *error)
{
    errno = number;
    if (path)
        status_describe(error, JITLAMP_ERROR_SYSTEM, "cannot write %s: %m",
                        status_quote(path, strlen(path)).text);
    else
        status_describe(error, JITLAMP_ERROR_SYSTEM, "the snapshot's sink failed: %m");
    errno = number;
    return JITLAMP_ERROR_SYSTEM;
}

static int open_directory(draft_file *draft, const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *target = slash ? slash + 1 : path;
    size_t length = (size_t)(target - path);
    char directory[PATH_MAX];
    if (length + 1 >= sizeof directory || strlen(target) >= sizeof draft->target)
        return ENAMETOOLONG;
    if (!*target)
        return slash ? EISDIR : ENOENT;
    memcpy(mempcpy(directory, path, length), ".", 2);
    memcpy(draft->target, target, strlen(target) + 1);
    draft->directory = openat(AT_FDCWD, directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return draft->directory < 0 ? errno : 0;
}

static int create(draft_file *draft)
{
    for (unsigned tried = 0; tried < MOST_DRAFTS; tried++) {
        snprintf(draft->name, sizeof draft->name, "jitlamp-%u-%u.draft", (unsigned)getpid(), tried);
        draft->file =
            openat(draft->directory, draft->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (draft->file >= 0 || errno != EEXIST)
            break;
    }
    return draft->file < 0 ? errno : 0;
}

jitlamp_status draft_open(draft_file *draft, const char *path, jitlamp_error *error)
{
    int failure = open_directory(draft, path);
    if (failure)
        return draft_failure(path, failure, error);
    /* The rename would replace a device or a link, where the host meant to write through it. */
    struct stat old;
    jitlamp_status status = JITLAMP_OK;
    if (!fstatat(draft->directory, draft->target, &old, AT_SYMLINK_NOFOLLOW) &&
        !S_ISREG(old.st_mode))
        status = FAIL(error, JITLAMP_ERROR_INVALID, "cannot write %s: it is not a regular file",
                      status_quote(path, strlen(path)).text);
    else if ((failure = create(draft)))
        status = draft_failure(path, failure, error);
    if (status)
        close(draft->directory);
    draft->is_open = !status;
    return status;
}

int draft_write(void *context, const void *bytes, size_t count)
{
    return descriptor_write(((draft_file *)context)->file, bytes, count);
}

int draft_commit(draft_file *draft)
{
    if (!draft->is_open)
        return 0;
    /* A network file system may report a full disk only now. */
    int failed = close(draft->file);
    draft->file = -1;
    if (failed || renameat(draft->directory, draft->name, draft->directory, draft->target))
        return errno;
    draft_disown(draft);
    return 0;
}

void draft_disown(draft_file *draft)
{
    *draft->name = '\0';
}

void draft_hand_over(draft_file *draft)
{
    if (draft->is_open && draft->file >= 0)
        close(draft->file);
    draft->file = -1;
}

void draft_close(draft_file *draft)
{
    if (!draft->is_open)
        return;
    draft_hand_over(draft);
    if (*draft->name)
        unlinkat(draft->directory, draft->name, 0);
    close(draft->directory);
    draft->is_open = false;
}
