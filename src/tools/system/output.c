#include "tools/system/output.h"

#include "base/status.h"
#include "tools/system/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static jitlamp_status abandon(output *output, const char *path, jitlamp_error *error)
{
    jitlamp_status status = file_failure("write", path, error);
    output_close(output);
    return status;
}

/* /dev/stdout leads to a regular file when the output is redirected, and root could replace it. */
static bool is_link_to_descriptor(const char *path)
{
    static const char prefix[] = "/proc/self/fd/";
    char target[sizeof prefix] = "";
    return readlink(path, target, sizeof target - 1) > 0 && !strcmp(target, prefix);
}

jitlamp_status output_create(output *output, const char *path, jitlamp_error *error)
{
    struct stat old;
    if ((!stat(path, &old) && !S_ISREG(old.st_mode)) || is_link_to_descriptor(path))
        return FAIL(error, JITLAMP_ERROR_INVALID, "cannot write %s: it is not a regular file",
                    path);
    *output = (struct output){.descriptor = -1, .path = strdup(path)};
    uint64_t salt;
    char *draft;
    if (!output->path || getrandom(&salt, sizeof salt, 0) < 0 ||
        asprintf(&draft, "%s.%016" PRIx64 ".draft", path, salt) < 0)
        return abandon(output, path, error);
    output->draft = draft;
    output->descriptor = open(draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return output->descriptor < 0 ? abandon(output, path, error) : JITLAMP_OK;
}

jitlamp_status output_create_in_memory(output *output, jitlamp_error *error)
{
    static const char name[] = "a file in memory";
    *output = (struct output){memfd_create("jitlamp", MFD_CLOEXEC), strdup(name), NULL};
    return output->descriptor < 0 || !output->path ? abandon(output, name, error) : JITLAMP_OK;
}

jitlamp_status output_write(const output *output, uint64_t offset, const void *bytes, size_t count,
                            jitlamp_error *error)
{
    struct rlimit limit; /* a write past it would raise SIGXFSZ */
    if (!getrlimit(RLIMIT_FSIZE, &limit) && offset + count > limit.rlim_cur) {
        errno = EFBIG;
        return file_failure("write", output->path, error);
    }
    for (size_t done = 0; done < count;) {
        ssize_t written = pwrite(output->descriptor, (const char *)bytes + done, count - done,
                                 (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return file_failure("write", output->path, error);
        done += written < 0 ? 0 : (size_t)written;
    }
    return JITLAMP_OK;
}

jitlamp_status output_commit(output *output, jitlamp_error *error)
{
    jitlamp_status status = mapped_files_check(MAPPED_ALL, error);
    if (status)
        return status;
    if (output->draft && rename(output->draft, output->path))
        return file_failure("write", output->path, error);
    free(output->draft);
    output->draft = NULL;
    return JITLAMP_OK;
}

void output_close(output *output)
{
    if (output->descriptor >= 0 && output->draft)
        unlink(output->draft);
    if (output->descriptor >= 0)
        close(output->descriptor);
    free(output->draft);
    free(output->path);
    *output = (struct output){.descriptor = -1};
}

jitlamp_status output_save_private(const char *path, const void *bytes, size_t count,
                                   jitlamp_error *error)
{
    output output;
    jitlamp_status status = output_create(&output, path, error);
    if (status)
        return status;
    status = output_write(&output, 0, bytes, count, error);
    status = status ? status : output_commit(&output, error);
    output_close(&output);
    return status;
}

jitlamp_status output_make_directories(const char *path, jitlamp_error *error)
{
    char *partial = strdup(path);
    if (!partial)
        return FAIL_NO_MEMORY(error);
    jitlamp_status status = JITLAMP_OK;
    for (size_t length = 1, total = strlen(path); length <= total && !status; length++) {
        if (path[length] && path[length] != '/')
            continue;
        partial[length] = 0;
        if (mkdir(partial, 0700) && errno != EEXIST)
            status = file_failure("create", partial, error);
        partial[length] = path[length];
    }
    free(partial);
    return status;
}
