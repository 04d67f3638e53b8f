/* libarchive is loaded on demand: it brings libxml2 and ICU with it, whose start-up would cost each
 * command more than a warm lookup does. */
#include "tools/system/unpack.h"

#include "base/status.h"

#include <archive.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIND(library, function) ((__typeof__(function) *)dlsym(library, #function))

enum {
    READ_BYTES = 128 << 10
};

typedef struct unpacker {
    void *library;
    struct archive *archive;
    const char *name;
    const char *directory; /* of the copy */
    int copy;
} unpacker;

static bool begins_with(const void *bytes, size_t count, const char *magic)
{
    return count >= strlen(magic) && !memcmp(bytes, magic, strlen(magic));
}

static jitlamp_status fail_to_copy(const unpacker *unpacker, jitlamp_error *error)
{
    return FAIL(error, JITLAMP_ERROR_SYSTEM,
                "cannot unpack %s into %s: %m; set TMPDIR to a folder that has room",
                unpacker->name, unpacker->directory);
}

static jitlamp_status fail_to_unpack(const unpacker *unpacker, jitlamp_error *error)
{
    const char *cause = FIND(unpacker->library, archive_error_string)(unpacker->archive);
    return FAIL(error, JITLAMP_ERROR_BAD_FILE, "cannot unpack all of %s: %s", unpacker->name,
                cause ? cause : "it is cut short or damaged");
}

/* The filters are named one by one, since some of libarchive's others would run a program. */
static bool begin_reading(const unpacker *unpacker, int descriptor)
{
    void *library = unpacker->library;
    struct archive *archive = unpacker->archive;
    struct archive_entry *entry;
    FIND(library, archive_read_support_filter_zstd)(archive);
    FIND(library, archive_read_support_filter_xz)(archive);
    FIND(library, archive_read_support_filter_lz4)(archive);
    FIND(library, archive_read_support_filter_gzip)(archive);
    FIND(library, archive_read_support_filter_bzip2)(archive);
    FIND(library, archive_read_support_format_raw)(archive);
    FIND(library, archive_read_support_format_empty)(archive);
    return !FIND(library, archive_read_open_fd)(archive, descriptor, READ_BYTES) &&
           FIND(library, archive_read_next_header)(archive, &entry) >= ARCHIVE_OK;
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

static jitlamp_status copy_all(const unpacker *unpacker, const char *magic, jitlamp_error *damage,
                               jitlamp_error *error)
{
    __typeof__(archive_read_data_block) *read_block =
        FIND(unpacker->library, archive_read_data_block);
    const void *bytes;
    size_t count;
    la_int64_t offset, size = 0;
    int result = ARCHIVE_EOF;
    bool is_wanted =
        FIND(unpacker->library, archive_format)(unpacker->archive) == ARCHIVE_FORMAT_RAW;
    while (is_wanted && !(result = read_block(unpacker->archive, &bytes, &count, &offset))) {
        if (!write_sparsely(unpacker->copy, bytes, count, size))
            return fail_to_copy(unpacker, error);
        is_wanted = size || count < strlen(magic) || begins_with(bytes, count, magic);
        size += (la_int64_t)count;
    }
    if (result < 0 && !size)
        return fail_to_unpack(unpacker, error);
    if (result < 0)
        fail_to_unpack(unpacker, damage);
    return ftruncate(unpacker->copy, size) ? fail_to_copy(unpacker, error) : JITLAMP_OK;
}

static jitlamp_status unpack(unpacker *unpacker, int descriptor, const char *magic,
                             jitlamp_error *damage, jitlamp_error *error)
{
    unpacker->archive = FIND(unpacker->library, archive_read_new)();
    if (!unpacker->archive)
        return FAIL_NO_MEMORY(error);
    jitlamp_status status = begin_reading(unpacker, descriptor)
                                ? copy_all(unpacker, magic, damage, error)
                                : fail_to_unpack(unpacker, error);
    FIND(unpacker->library, archive_read_free)(unpacker->archive);
    return status;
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

jitlamp_status input_unpack(input *input, int descriptor, const char *name, const char *magic,
                            jitlamp_error *damage, jitlamp_error *error)
{
    char start[16];
    struct stat about;
    damage->status = JITLAMP_OK;
    if (fstat(descriptor, &about))
        return file_failure("read", name, error);
    ssize_t count = S_ISREG(about.st_mode) ? pread(descriptor, start, sizeof start, 0) : 0;
    if (S_ISDIR(about.st_mode) || (count > 0 && begins_with(start, (size_t)count, magic)))
        return input_from_descriptor(input, descriptor, name, error);
    /* /tmp is often in memory, and too small for a core. */
    const char *directory = secure_getenv("TMPDIR");
    unpacker unpacker = {.library = dlopen("libarchive.so.13", RTLD_LAZY | RTLD_NODELETE),
                         .name = name,
                         .directory = directory && *directory ? directory : "/var/tmp"};
    if (!unpacker.library)
        return FAIL(error, JITLAMP_ERROR_NOT_FOUND, "to unpack %s, install libarchive13: %s", name,
                    dlerror());
    unpacker.copy = make_copy(unpacker.directory);
    jitlamp_status status = unpacker.copy < 0 ? fail_to_copy(&unpacker, error)
                                              : unpack(&unpacker, descriptor, magic, damage, error);
    status = status ? status : input_from_descriptor(input, unpacker.copy, name, error);
    if (unpacker.copy >= 0)
        close(unpacker.copy);
    dlclose(unpacker.library);
    return status;
}
