/* Filling in the caller's error, and reading the caller's size-prefixed structs. */
#ifndef JITLAMP_BASE_STATUS_H
#define JITLAMP_BASE_STATUS_H

#include "base/internal.h"

#include <jitlamp/base.h>

void status_describe(jitlamp_error *error, jitlamp_status status, const char *format, ...)
    INTERNAL(status_describe) __attribute__((format(printf, 3, 4)));

/* Describes a failure and evaluates to its status. */
#define FAIL(error, status, ...) (status_describe(error, status, __VA_ARGS__), status)
#define FAIL_NO_MEMORY(error) FAIL(error, JITLAMP_ERROR_NO_MEMORY, "out of memory")

/* The start of some user's bytes, fit to stand in a one-line message. */
typedef struct quoted {
    char text[128];
} quoted;

quoted status_quote(const char *bytes, size_t length) INTERNAL(status_quote);

/* Copies a struct that begins with its size. An older, shorter one is padded with zeros; a newer
 * one is accepted while the fields that this version lacks are zero. `first_size` is the struct's
 * size in the version that introduced it. */
jitlamp_status status_copy_sized(void *copy, size_t size, size_t first_size, const void *given,
                                 const char *type, jitlamp_error *error)
    INTERNAL(status_copy_sized);

/* A flag of a later version is refused, since ignoring it would do what the caller did not ask. */
jitlamp_status status_check_flags(uint64_t flags, uint64_t known, jitlamp_error *error)
    INTERNAL(status_check_flags);

#define SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

#endif
