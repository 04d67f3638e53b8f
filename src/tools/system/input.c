#include "tools/system/input.h"

#include "base/status.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHUNK = 16 << 20
};

bool file_is_same(const char *path, const char *other)
{
    file_stamp first = file_stamp_of(path), second = file_stamp_of(other);
    return first.inode && first.inode == second.inode && first.device == second.device;
}

jitlamp_status file_failure(const char *verb, const char *path, jitlamp_error *error)
{
    int cause = errno;
    jitlamp_status status = cause == ENOENT || cause == ENOTDIR ? JITLAMP_ERROR_NOT_FOUND
                            : cause == ENOMEM                   ? JITLAMP_ERROR_NO_MEMORY
                                                                : JITLAMP_ERROR_SYSTEM;
    return FAIL(error, status, "cannot %s %s: %m", verb, path);
}

jitlamp_status file_require_regular(const char *path, mode_t mode, jitlamp_error *error)
{
    return S_ISREG(mode) ? JITLAMP_OK
                         : FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s is %snot a regular file", path,
                                S_ISDIR(mode) ? "a directory, " : "");
}

static jitlamp_status read_whole(input *input, int descriptor, size_t size, const char *path,
                                 jitlamp_error *error)
{
    uint8_t *data = malloc(size ? size : 1);
    ssize_t count = data ? pread(descriptor, data, size, 0) : -1;
    if (count < 0) {
        jitlamp_status failure = file_failure("read", path, error);
        free(data);
        return failure;
    }
    *input = (struct input){data, (size_t)count, NULL};
    return JITLAMP_OK;
}

jitlamp_status input_from_descriptor(input *input, int descriptor, const char *path,
                                     jitlamp_error *error)
{
    *input = (struct input){0};
    struct stat status;
    if (fstat(descriptor, &status))
        return file_failure("read", path, error);
    if (file_require_regular(path, status.st_mode, error))
        return JITLAMP_ERROR_BAD_FILE;
    file_stamp stamp = file_stamp_from(&status);
    if (stamp.size < SMALLEST_MAPPED)
        return read_whole(input, descriptor, stamp.size, path, error);
    mapped_file *mapped = mapped_file_create(descriptor, stamp, path);
    if (!mapped)
        return file_failure("map", path, error);
    *input = (struct input){mapped_file_bytes(mapped), stamp.size, mapped};
    return JITLAMP_OK;
}

jitlamp_status input_open(input *input, const char *path, jitlamp_error *error)
{
    /* A path from debug info may name a device, whose opening has effects, or a FIFO, whose opening
     * would block. */
    struct stat about;
    if (!stat(path, &about) && file_require_regular(path, about.st_mode, error))
        return JITLAMP_ERROR_BAD_FILE;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return file_failure("open", path, error);
    jitlamp_status status = input_from_descriptor(input, descriptor, path, error);
    close(descriptor);
    return status;
}

static void release(input *input, void (*unmap)(mapped_file *))
{
    if (input->mapped)
        unmap(input->mapped);
    else
        free((void *)input->data);
    *input = (struct input){0};
}

void input_close(input *input)
{
    release(input, mapped_file_retire);
}

void input_discard(input *input)
{
    release(input, mapped_file_destroy);
}

void input_forget(const input *input, const void *bytes, size_t count)
{
    size_t offset = (uintptr_t)bytes - (uintptr_t)input->data;
    if (!input->mapped || offset >= input->size || count < SMALLEST_MAPPED)
        return;
    size_t slack = offset % (size_t)getpagesize();
    madvise((void *)(input->data + offset - slack), count + slack, MADV_DONTNEED);
}

uint32_t input_checksum(const input *input)
{
    uint32_t checksum = 0;
    for (size_t done = 0; done < input->size; done += CHUNK) {
        size_t count = input->size - done < CHUNK ? input->size - done : CHUNK;
        checksum = libdeflate_crc32(checksum, input->data + done, count);
        input_forget(input, input->data + done, count);
    }
    return checksum;
}
