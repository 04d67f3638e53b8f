#include "runtime/jit/perf_file.h"

#include "base/status.h"
#include "format/trace_text.h"
#include "runtime/code/map.h"
#include "runtime/jit/registry.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    START_TIME_FIELD = 22, /* of /proc/self/stat */
    CLOCK_SLACK_MS = 50
};

static int64_t milliseconds(struct timespec time)
{
    return (int64_t)time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

/* If not, another JIT in this process is writing it, or this process did before an exec. */
static bool predates_process(const struct stat *file)
{
    char text[1024] = "";
    int descriptor = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return true;
    const char *at = read(descriptor, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    close(descriptor);
    for (int field = 2; at && field < START_TIME_FIELD; field++)
        at = strchr(at + 1, ' ');
    struct timespec now, uptime;
    if (!at || clock_gettime(CLOCK_REALTIME, &now) || clock_gettime(CLOCK_BOOTTIME, &uptime))
        return true;
    int64_t age = milliseconds(uptime) - strtoll(at, NULL, 10) * 1000 / sysconf(_SC_CLK_TCK);
    return milliseconds(now) - milliseconds(file->st_mtim) > age + CLOCK_SLACK_MS;
}

/* A daemon closes every descriptor, and its own files take their numbers. */
static bool is_still_open(perf_file *file)
{
    struct stat status;
    file->is_open = file->is_open && !fstat(file->descriptor, &status) &&
                    status.st_dev == file->device && status.st_ino == file->inode;
    file->size = file->is_open ? (uint64_t)status.st_size : 0;
    return file->is_open;
}

/* Anyone can leave a file in /tmp, so it must be a plain one of our own. */
static int open_own(perf_file *file, const char *path)
{
    struct stat status;
    int flags = O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    if ((file->descriptor = open(path, flags, 0600)) < 0)
        return errno;
    int failure = fstat(file->descriptor, &status) ? errno : 0;
    if (!failure && (!S_ISREG(status.st_mode) || status.st_uid != geteuid() || status.st_nlink > 1))
        failure = EEXIST;
    if (!failure && status.st_size && predates_process(&status) && ftruncate(file->descriptor, 0))
        failure = errno;
    if (failure) {
        close(file->descriptor);
        return failure;
    }
    file->device = status.st_dev;
    file->inode = status.st_ino;
    file->is_open = true;
    return is_still_open(file) ? 0 : EIO;
}

static int open_and_fill(perf_file *file)
{
    const perf_format *format = file->format;
    char path[PATH_MAX + 32];
    file->process = getpid();
    snprintf(path, sizeof path, "%s/%s%d%s", file->directory, format->prefix, (int)file->process,
             format->suffix);
    int failure = open_own(file, path);
    if (!failure && format->begin && (failure = format->begin(file)))
        perf_file_stop(file);
    for (const range_node *range = range_map_from(code_map(), 0); !failure && range;
         range = range_next(range))
        failure = range_is_entry(range) ? format->write(file, range) : 0;
    return failure;
}

static jitlamp_status explain_file(const perf_file *file, int failure, jitlamp_error *error)
{
    if (!failure || failure == ENOMEM)
        return failure ? FAIL_NO_MEMORY(error) : JITLAMP_OK;
    return FAIL(error, JITLAMP_ERROR_SYSTEM, "cannot write %s%d%s in %s: %s", file->format->prefix,
                (int)file->process, file->format->suffix,
                status_quote(file->directory, strlen(file->directory)).text,
                failure == EEXIST || failure == ELOOP ? "what has that name is not a plain file of "
                                                        "this user's"
                                                      : strerror(failure));
}

/* A thread that was cancelled here would keep the registry's lock for ever. */
static jitlamp_status write_uncancelled(perf_file *file, const code_function *function,
                                        jitlamp_error *error)
{
    int cancel_state, failure;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (function && file->process == getpid() && is_still_open(file)) {
        failure = file->format->write(file, function);
    } else {
        perf_file_stop(file);
        failure = open_and_fill(file);
    }
    pthread_setcancelstate(cancel_state, NULL);
    return explain_file(file, failure, error);
}

jitlamp_status perf_file_start(perf_file *file, const perf_format *format, const char *directory,
                               jitlamp_error *error)
{
    file->format = format;
    if (!realpath(directory, file->directory))
        return FAIL(error, errno == ENOENT ? JITLAMP_ERROR_NOT_FOUND : JITLAMP_ERROR_SYSTEM,
                    "cannot use the directory %s: %s",
                    status_quote(directory, strlen(directory)).text, strerror(errno));
    jitlamp_status status = write_uncancelled(file, NULL, error);
    if (status)
        perf_file_stop(file);
    return status;
}

void perf_file_stop(perf_file *file)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (is_still_open(file))
        close(file->descriptor);
    pthread_setcancelstate(cancel_state, NULL);
    file->is_open = false;
}

void perf_file_add(perf_file *file, const code_function *function)
{
    if (function)
        write_uncancelled(file, function, registry_pending_error());
}

int perf_file_append(perf_file *file, struct iovec *parts, int count)
{
    size_t size = 0;
    for (int at = 0; at < count; at++)
        size += parts[at].iov_len;
    int failure = descriptor_write_parts(file->descriptor, parts, count);
    if (!failure)
        file->size += size;
    else if (ftruncate(file->descriptor, (off_t)file->size))
        return errno;
    return failure;
}

void perf_write_name(buffer *out, const code_function *function)
{
    size_t length;
    const char *name = function_name(function, &length);
    if (!buffer_reserve(out, length * strlen("\\xNN")))
        return;
    trace_line line = {(char *)out->data + out->size, (char *)out->data + out->capacity};
    line_text(&line, name, length);
    out->size = (size_t)(line.at - (char *)out->data);
}
