/* Writes descriptions to a file, for a compiler that runs ahead of time.
 *
 *     jitlamp_aot_options options = {.size = sizeof options, .kind = JITLAMP_AOT_OBJECT,
 *                                    .descriptor = descriptor};
 *     jitlamp_aot *aot;
 *     jitlamp_aot_create(&options, &aot, NULL);
 *     jitlamp_aot_add(aot, &function, NULL, NULL);   for each function
 *     jitlamp_aot_finish(aot, NULL);
 *     jitlamp_aot_destroy(aot);
 *
 * Memory does not grow with the number of functions. One thread at a time may use a handle. Handles
 * share nothing but the allocator, which they call with no lock held. Nothing is signal-safe. */
#ifndef JITLAMP_AOT_H
#define JITLAMP_AOT_H

#include <jitlamp/code.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct jitlamp_aot jitlamp_aot;

typedef enum jitlamp_aot_kind {
    /* A relocatable object with code, symbols, DWARF and .eh_frame. A function's ranges say where
     * its bytes are in your memory. They are read, and laid end to end. */
    JITLAMP_AOT_OBJECT = 1,
    /* A relocatable object with DWARF alone, for global symbols that another object defines. A
     * function has one range, of which only the length counts. */
    JITLAMP_AOT_DEBUG_OBJECT,
    /* A separate debug file for a linked program. Ranges are addresses in that program's file. */
    JITLAMP_AOT_DEBUG_FILE
} jitlamp_aot_kind;

#define JITLAMP_AOT_MAX_BUILD_ID_BYTES 64u
#define JITLAMP_AOT_MAX_ALIGNMENT 65536u

typedef struct jitlamp_aot_options {
    size_t size; /* sizeof(jitlamp_aot_options) */
    jitlamp_aot_kind kind;
    /* A regular file that is open with O_RDWR. It is emptied, and is also the working space: it
     * reaches twice its final size. You close it. */
    int descriptor;
    uint32_t machine; /* EM_X86_64 or EM_AARCH64; 0 for this process's */

    /* For JITLAMP_AOT_DEBUG_FILE. */
    const void *build_id;
    size_t build_id_length;
    jitlamp_range text; /* exactly the program's .text section, which holds every function */
} jitlamp_aot_options;

/* A field in the code that the linker fills in. */
typedef struct jitlamp_relocation {
    uint32_t offset;
    uint32_t type;      /* ELF's number, such as R_X86_64_PLT32 */
    const char *symbol; /* a global one, of this object or another */
    int64_t addend;
} jitlamp_relocation;

/* What a linker needs to know of a function. Leave the defaults zero. */
typedef struct jitlamp_linkage {
    size_t size;        /* sizeof(jitlamp_linkage) */
    const char *symbol; /* NULL for the function's name */

    /* For JITLAMP_AOT_OBJECT. */
    bool is_hidden;     /* a shared library does not export it */
    uint32_t alignment; /* a power of two; 0 for 16 */
    const jitlamp_relocation *relocations;
    size_t relocation_count;
} jitlamp_linkage;

/* The options are copied. You own the handle. */
JITLAMP_API jitlamp_status jitlamp_aot_create(const jitlamp_aot_options *options, jitlamp_aot **aot,
                                              jitlamp_error *error);

/* Adds a function; nothing that you pass is needed afterwards. `linkage` may be NULL, and must be
 * for a debug file. Deferred work is run in this call, and released only if the call succeeds.
 *
 * After a refusal or a lack of memory you may go on. After a failed write, or once the file is past
 * a limit, every later call fails in the same way. */
JITLAMP_API jitlamp_status jitlamp_aot_add(jitlamp_aot *aot, const jitlamp_function *function,
                                           const jitlamp_linkage *linkage, jitlamp_error *error);

/* Completes the file, which is not ELF until then. It may be called again if memory lacked. */
JITLAMP_API jitlamp_status jitlamp_aot_finish(jitlamp_aot *aot, jitlamp_error *error);

/* Frees the handle, finished or not. Takes NULL. */
JITLAMP_API void jitlamp_aot_destroy(jitlamp_aot *aot);

#ifdef __cplusplus
}
#endif

#endif
