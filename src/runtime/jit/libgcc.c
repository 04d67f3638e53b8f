#include "runtime/jit/libgcc.h"

#include "base/modules.h"
#include "base/status.h"

#include <dlfcn.h>
#include <string.h>

#define FROM_HOST(field, name)                                                                     \
    extern __typeof__(*((libgcc_calls *)0)->field) host_##field __asm__(name)                      \
        __attribute__((weak, visibility("default")))

#define ADD "__register_frame_info"
#define REMOVE "__deregister_frame_info"
#define FIND "_Unwind_Find_FDE"
#define WALK "_Unwind_Backtrace"
#define ADDRESS "_Unwind_GetIPInfo"

FROM_HOST(add, ADD);
FROM_HOST(remove, REMOVE);
FROM_HOST(find, FIND);
FROM_HOST(walk, WALK);
FROM_HOST(address, ADDRESS);

enum {
    LINK_IN_OBJECT = 1 /* in `rest` */
};

const libgcc_calls *_Atomic libgcc;

static bool is_whole(const libgcc_calls *calls)
{
    return calls->add && calls->remove && calls->find && calls->walk && calls->address;
}

/* The one that glibc loads for backtrace() and for cancellation, unless the program is static. */
static libgcc_calls open_library(void)
{
    libgcc_calls calls = {0};
    /* To name dlopen outright would make every static link warn. */
    void *(*open)(const char *, int);
    *(void **)&open = dlsym(RTLD_DEFAULT, "dlopen");
    void *library = open ? open("libgcc_s.so.1", RTLD_NOW) : NULL;
    if (library) {
        *(void **)&calls.add = dlsym(library, ADD);
        *(void **)&calls.remove = dlsym(library, REMOVE);
        *(void **)&calls.find = dlsym(library, FIND);
        *(void **)&calls.walk = dlsym(library, WALK);
        *(void **)&calls.address = dlsym(library, ADDRESS);
    }
    dlerror();
    return calls;
}

bool libgcc_add_indexed(const libgcc_calls *calls, const void *frames, libgcc_object *object)
{
    calls->add(frames, object);
    libgcc_synchronize(calls);
    if (object->index != frames)
        return true;
    calls->remove(frames);
    return false;
}

/* Registers one byte of the first page, where no code is. False if that has no effect, or if
 * `known`, which may be NULL, is the same copy. */
static bool probe(libgcc_calls *calls, const libgcc_calls *known)
{
    static atomic_uint probes;
    struct __attribute__((packed, aligned(8))) {
        uint32_t common_length, id;
        uint8_t common[8];
        uint32_t length, back;
        uint64_t start, size;
        uint32_t end;
    } frames = {12, 0, {1, 0, 1, 1, 0}, 20, 20, 2 + probes++ % 4000, 1, 0};
    libgcc_object object;
    void *bases[3];
    memset(&object, 0xff, sizeof object);
    calls->add(&frames, &object);
    const void *record = calls->find(frames.start, bases);
    const libgcc_index *index = object.index;
    calls->has_list = record && object.rest[LINK_IN_OBJECT] != UINT64_MAX &&
                      object.start == frames.start && index->frames == &frames &&
                      index->count == 1 && index->records[0] == record;
    bool is_known = known && known->find(frames.start, bases);
    calls->remove(&frames);
    return record == &frames.length && !is_known;
}

/* The libunwind that profilers link takes over throws and walks, and leaves libgcc the rest. */
static bool is_from_one_module(const libgcc_calls *calls)
{
    module adds, walks;
    return !module_find((uintptr_t)calls->add, &adds) ||
           !module_find((uintptr_t)calls->walk, &walks) || adds.bias == walks.bias;
}

static int touch_frame(libgcc_context *frame, void *context)
{
    int was_interrupted;
    ((const libgcc_calls *)context)->address(frame, &was_interrupted);
    return 0;
}

jitlamp_status libgcc_load(jitlamp_error *error)
{
    static libgcc_calls kept[LIBGCC_MOST_COPIES];
    static atomic_flag is_claimed = ATOMIC_FLAG_INIT;
    if (libgcc)
        return JITLAMP_OK;
    libgcc_calls calls = {host_add,     host_remove, host_find, host_walk,
                          host_address, false,       0,         NULL};
    libgcc_calls shared = open_library();
    if (!is_whole(&calls))
        calls = shared;
    if (!is_whole(&calls))
        return FAIL(error, JITLAMP_ERROR_NOT_FOUND,
                    "the program has no unwinder, and libgcc_s.so.1 cannot be loaded");
    if (!is_from_one_module(&calls) || !probe(&calls, NULL))
        return FAIL(error, JITLAMP_ERROR_SYSTEM,
                    "the program's unwinder ignores " ADD ", so it is not libgcc's");
    if (is_whole(&shared) && probe(&shared, &calls)) {
        shared.number = 1;
        calls.next = &kept[1];
    }
    modules_prepare();
    calls.walk(touch_frame, &calls); /* its first walk is not signal-safe */
    if (!atomic_flag_test_and_set(&is_claimed)) {
        kept[0] = calls;
        kept[1] = shared;
        libgcc = kept;
    }
    while (!libgcc)
        continue;
    return JITLAMP_OK;
}
