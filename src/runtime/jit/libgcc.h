/* The unwinder that C++ exceptions and backtrace() use. It is found when it is asked for, so that
 * jitlamp needs only libc. */
#ifndef JITLAMP_JIT_LIBGCC_H
#define JITLAMP_JIT_LIBGCC_H

#include "base/internal.h"

#include <jitlamp/base.h>

#include <stdatomic.h>

/* The FDEs of one registration, by address. libgcc makes it with malloc. */
typedef struct libgcc_index {
    const void *frames; /* as they were registered */
    size_t count;
    const void *records[];
} libgcc_index;

enum {
    LIBGCC_IS_INDEXED = 1,   /* in an object's flags */
    LIBGCC_FLAG_BITS = 0x7ff /* the rest of them are zero for FDEs with absolute addresses */
};

/* The room that libgcc needs for one registration. Its fields count only if `has_list` is set. */
typedef struct libgcc_object {
    _Atomic uint64_t start;
    void *bases[2];
    libgcc_index *_Atomic index;
    _Atomic uint64_t flags;
    struct libgcc_object *_Atomic next;
    /* This lies past libgcc's fields. It reads both as an index of no FDEs and as an .eh_frame of
     * none, which has just the header of a CIE. */
    struct {
        uint32_t length, id;
        size_t count;
    } empty;
} libgcc_object;

/* A registration of one FDE with no rules. */
typedef struct libgcc_placeholder {
    libgcc_object object;
    struct __attribute__((packed, aligned(8))) {
        uint32_t cie_length, id;
        uint8_t cie[8];
        uint32_t length, back;
        uint64_t start, size;
        uint32_t end;
    } frames;
} libgcc_placeholder;

typedef struct libgcc_context libgcc_context;

typedef struct libgcc_calls {
    void (*add)(const void *frames, libgcc_object *object);
    void *(*remove)(const void *frames);
    const void *(*find)(uintptr_t address, void *bases[3]);
    int (*walk)(int (*visit)(libgcc_context *frame, void *context), void *context);
    uintptr_t (*address)(libgcc_context *frame, int *was_interrupted);
    /* It keeps registrations in a list under a lock, as libgcc did up to version 12, and its
     * structs were seen to be as above. */
    bool has_list;
    unsigned number; /* below LIBGCC_MOST_COPIES */
    const struct libgcc_calls *next;
} libgcc_calls;

/* A host that is linked with -static-libgcc has a copy of its own, while glibc and other libraries
 * use libgcc_s.so.1. Each copy knows only what was registered with it. */
enum {
    LIBGCC_MOST_COPIES = 2
};

#define FOR_EACH_LIBGCC(calls)                                                                     \
    for (const libgcc_calls *(calls) = libgcc; (calls); (calls) = (calls)->next)

/* The first copy. NULL until libgcc_load has succeeded. */
extern const libgcc_calls *_Atomic libgcc INTERNAL(libgcc);

jitlamp_status libgcc_load(jitlamp_error *error) INTERNAL(libgcc_load);

/* For one that `has_list`: takes its lock, and has it index all that is new. The list is in falling
 * order, so this search walks none of it. */
static inline void libgcc_synchronize(const libgcc_calls *calls)
{
    void *bases[3];
    calls->find(UINTPTR_MAX, bases);
}

/* For one that `has_list`: puts two objects that cover no code into the list, at `start`. Returns
 * whether the first links to the second. They are registered in either case. */
bool libgcc_add_placeholders(const libgcc_calls *calls, libgcc_placeholder pair[2], uint64_t start)
    INTERNAL(libgcc_add_placeholders);
void libgcc_remove_placeholders(const libgcc_calls *calls, libgcc_placeholder pair[2])
    INTERNAL(libgcc_remove_placeholders);

#endif
