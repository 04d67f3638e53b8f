/* The bytes of a file. A large one is mapped; a small one is read, so that a program with 100,000
 * .dwo files does not run out of mappings. */
#ifndef JITLAMP_TOOLS_SYSTEM_INPUT_H
#define JITLAMP_TOOLS_SYSTEM_INPUT_H

#include "tools/system/cursor.h"

#include <jitlamp/base.h>

#include <sys/types.h>

/* Differs after any change to a file. All zeros for a file that is not there. */
typedef struct file_stamp {
    uint64_t device;
    uint64_t inode;
    uint64_t size;
    int64_t modified; /* in nanoseconds */
    int64_t changed;
} file_stamp;

file_stamp file_stamp_of(const char *path);

/* Whether both paths lead to one file. */
bool file_is_same(const char *path, const char *other);

typedef struct input {
    const uint8_t *data;
    size_t size;
    bool is_mapped;
} input;

/* JITLAMP_ERROR_NOT_FOUND if there is no such file. */
jitlamp_status input_open(input *input, const char *path, jitlamp_error *error);
jitlamp_status input_from_descriptor(input *input, int descriptor, const char *path,
                                     jitlamp_error *error);
void input_close(input *input);

static inline cursor input_cursor(const input *input)
{
    return (cursor){input->data, input->data + input->size, NULL, false};
}

/* Takes these bytes out of the process's resident memory, if they are the file's own. They come
 * back when they are next read. */
void input_forget(const input *input, const void *bytes, size_t count);

/* The CRC-32 of all the bytes. */
uint32_t input_checksum(const input *input);

/* Describes errno. */
jitlamp_status file_failure(const char *verb, const char *path, jitlamp_error *error);

/* Fails, and says what the file is, unless `mode` is that of a regular one. */
jitlamp_status file_require_regular(const char *path, mode_t mode, jitlamp_error *error);

#endif
