/* What every part of jitlamp shares: results, errors and the allocator. In every header:
 *
 * - A call that can fail returns a status, and takes a jitlamp_error last, or else prints the
 * cause.
 * - A handle comes from _create and goes to _destroy, or for a file that is read, from _open to
 *   _close. Those take NULL.
 * - A struct that may grow begins with its size. In one of yours, set that and leave the fields
 *   that you do not need zero. Where jitlamp gives or fills one, the size tells which fields this
 *   version has. Rows of arrays never grow: more about them comes as another array.
 * - A callback gets its context first, if it has one.
 * - A flag that this version does not know is refused. */
#ifndef JITLAMP_BASE_H
#define JITLAMP_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define JITLAMP_VERSION "0.1.0"
/* 10,000 times the major, 100 times the minor, and the patch. */
#define JITLAMP_VERSION_NUMBER 100
#define JITLAMP_API __attribute__((visibility("default")))

typedef enum jitlamp_status {
    JITLAMP_OK = 0,
    JITLAMP_ERROR_INVALID,   /* an argument breaks a rule that its header states */
    JITLAMP_ERROR_LIMIT,     /* an argument is past a stated limit */
    JITLAMP_ERROR_NO_MEMORY, /* the allocator failed */
    JITLAMP_ERROR_OVERLAP,   /* the addresses belong to another function */
    JITLAMP_ERROR_NOT_FOUND, /* nothing is registered there, or there is no such file */
    JITLAMP_ERROR_BUSY,      /* the call has to wait until something is released */
    JITLAMP_ERROR_BAD_FILE,  /* a file is damaged, or is not of the kind that is needed */
    JITLAMP_ERROR_SYSTEM,    /* the operating system refused: no permission, or a full disk */
    JITLAMP_ERROR_CANCELLED  /* the caller asked for the work to stop */
} jitlamp_status;

/* The detail of a failure. The caller owns it and may pass NULL; a call that succeeds leaves it
 * alone. A call that fails changes nothing else. */
typedef struct jitlamp_error {
    jitlamp_status status;
    char message[508]; /* one printable line that names the cause */
} jitlamp_error;

/* The host's allocator. It may be called from any thread that calls jitlamp, with jitlamp's lock
 * held, so it must not call back into jitlamp. <jitlamp/aot.h> takes no lock. */
typedef struct jitlamp_allocator {
    size_t size;                                    /* sizeof(jitlamp_allocator) */
    void *(*allocate)(void *context, size_t bytes); /* aligned to 8 bytes, or NULL */
    void (*release)(void *context, void *block);    /* never given NULL */
    void *context;
} jitlamp_allocator;

/* Replaces malloc and free for the whole library; NULL brings them back. The struct is copied.
 * Fails with JITLAMP_ERROR_BUSY while jitlamp holds memory. Not thread-safe: call it first. */
JITLAMP_API jitlamp_status jitlamp_set_allocator(const jitlamp_allocator *allocator,
                                                 jitlamp_error *error);

#ifdef __cplusplus
}
#endif

#endif
