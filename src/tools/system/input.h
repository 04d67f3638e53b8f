/* The bytes of a file. A large one is mapped; a small one is read, so that a program with 100,000
 * .dwo files does not run out of mappings. */
#ifndef JITLAMP_TOOLS_SYSTEM_INPUT_H
#define JITLAMP_TOOLS_SYSTEM_INPUT_H

#include "tools/system/cursor.h"
#include "tools/system/mapped_file.h"

#include <jitlamp/base.h>

#include <sys/types.h>

/* Whether both paths lead to one file. */
bool file_is_same(const char *path, const char *other);

enum {
    SMALLEST_MAPPED = 256 << 10
};

typedef struct input {
    const uint8_t *data;
    size_t size;
    mapped_file *mapped; /* NULL if the bytes are from malloc */
} input;

/* JITLAMP_ERROR_NOT_FOUND if there is no such file. */
jitlamp_status input_open(input *input, const char *path, jitlamp_error *error);
jitlamp_status input_from_descriptor(input *input, int descriptor, const char *path,
                                     jitlamp_error *error);
void input_close(input *input);
/* input_close, for a file of which nothing was used, so that a change to it spoils nothing. */
void input_discard(input *input);

/* Fails if the bytes are no longer those that were opened: see mapped_file.h. */
static inline jitlamp_status input_check(const input *input, jitlamp_error *error)
{
    return input->mapped ? mapped_file_check(input->mapped, error) : JITLAMP_OK;
}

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
