#include "tools/system/unpack.h"

#include "base/status.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BLOCK = 64 << 10
};

/* A descriptor whose first bytes have been looked at, and are given again. */
typedef struct peeked_file {
    int descriptor;
    const char *name;
    uint8_t start[COMPRESSION_MAGIC_BYTES];
    size_t start_size;
    size_t start_given;
    jitlamp_error failure;
} peeked_file;

static bool begins_with(const void *bytes, size_t count, const char *magic)
{
    return count >= strlen(magic) && !memcmp(bytes, magic, strlen(magic));
}

static size_t read_peeked(void *context, uint8_t *bytes, size_t count)
{
    peeked_file *file = context;
    size_t left = file->start_size - file->start_given;
    if (left) {
        count = count < left ? count : left;
        memcpy(bytes, file->start + file->start_given, count);
        file->start_given += count;
        return count;
    }
    ssize_t got = TEMP_FAILURE_RETRY(read(file->descriptor, bytes, count));
    if (got < 0)
        (void)file_failure("read", file->name, &file->failure);
    return got < 0 ? 0 : (size_t)got;
}

static size_t read_fully(byte_stream stream, uint8_t *bytes, size_t count)
{
    size_t done = 0;
    for (size_t got = 1; got && done < count; done += got)
        got = stream.read(stream.context, bytes + done, count - done);
    return done;
}

/* Most of a core is zeros, which are left as holes. */
static bool write_sparsely(int file, const uint8_t *bytes, size_t count, off_t offset)
{
    if (!count || (!bytes[0] && !memcmp(bytes, bytes + 1, count - 1)))
        return true;
    for (ssize_t written; count; bytes += written, count -= (size_t)written, offset += written)
        if ((written = pwrite(file, bytes, count, offset)) <= 0)
            return false;
    return true;
}

/* -1 if it cannot be made. */
static int make_copy(const char *directory)
{
    char *path;
    if (asprintf(&path, "%s/jitlamp-XXXXXX", directory) < 0)
        return -1;
    int file = mkostemp(path, O_CLOEXEC);
    if (file >= 0)
        unlink(path);
    free(path);
    return file;
}

static bool copy_all(int copy, byte_stream stream, const char *magic, uint8_t *block)
{
    off_t size = 0;
    bool is_wanted = true;
    for (size_t count; is_wanted && (count = read_fully(stream, block, BLOCK));) {
        if (!write_sparsely(copy, block, count, size))
            return false;
        is_wanted = size || begins_with(block, count, magic);
        size += (off_t)count;
    }
    return !ftruncate(copy, size);
}

jitlamp_status input_from_stream(input *input, byte_stream stream, const char *name,
                                 const char *magic, jitlamp_error *error)
{
    /* /tmp is often in memory, and too small for a core. */
    const char *directory = secure_getenv("TMPDIR");
    directory = directory && *directory ? directory : "/var/tmp";
    uint8_t *block = malloc(BLOCK);
    if (!block)
        return FAIL_NO_MEMORY(error);
    int copy = make_copy(directory);
    jitlamp_status status =
        copy >= 0 && copy_all(copy, stream, magic, block)
            ? input_from_descriptor(input, copy, name, error)
            : FAIL(error, JITLAMP_ERROR_SYSTEM,
                   "cannot unpack %s into %s: %m; set TMPDIR to a folder that has room", name,
                   directory);
    if (copy >= 0)
        close(copy);
    free(block);
    return status;
}

/* What came before a failure is still of use, unless there is none. */
static jitlamp_status report_failure(input *input, const peeked_file *file, bool is_cut_short,
                                     jitlamp_error *damage, jitlamp_error *error)
{
    if (file->failure.status)
        *damage = file->failure;
    else if (is_cut_short)
        (void)FAIL(damage, JITLAMP_ERROR_BAD_FILE, "cannot unpack all of %s: it is cut short",
                   file->name);
    if (!damage->status || input->size)
        return JITLAMP_OK;
    input_close(input);
    return FAIL(error, damage->status, "%s", damage->message);
}

jitlamp_status input_unpack(input *input, int descriptor, const char *name, const char *magic,
                            jitlamp_error *damage, jitlamp_error *error)
{
    struct stat about;
    damage->status = JITLAMP_OK;
    if (fstat(descriptor, &about))
        return file_failure("read", name, error);
    peeked_file file = {.descriptor = descriptor, .name = name};
    byte_stream stream = {read_peeked, &file};
    file.start_size = read_fully(stream, file.start, sizeof file.start);
    compression compression = compression_of(file.start, file.start_size);
    if (S_ISDIR(about.st_mode) || (S_ISREG(about.st_mode) && !compression))
        return input_from_descriptor(input, descriptor, name, error);
    decompressor *decompressor = NULL;
    if (compression) {
        if (!(decompressor = decompressor_create(compression, stream, name, &file.failure)))
            return FAIL(error, file.failure.status, "%s", file.failure.message);
        stream = (byte_stream){decompressor_read, decompressor};
    }
    jitlamp_status status = input_from_stream(input, stream, name, magic, error);
    bool is_cut_short = decompressor_is_cut_short(decompressor);
    decompressor_destroy(decompressor);
    return status ? status : report_failure(input, &file, is_cut_short, damage, error);
}
