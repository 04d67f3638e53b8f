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

static void add_placeholder(const libgcc_calls *calls, libgcc_placeholder *placeholder,
                            uint64_t start, uint64_t size)
{
    *placeholder = (libgcc_placeholder){.frames = {12, 0, {1, 0, 1, 1, 0}, 20, 20, start, size, 0}};
    placeholder->object.next = &placeholder->object; /* only a list overwrites this */
    calls->add(&placeholder->frames, &placeholder->object);
}

bool libgcc_add_placeholders(const libgcc_calls *calls, libgcc_placeholder pair[2], uint64_t start)
{
    for (size_t at = 0; at < 2; at++) {
        add_placeholder(calls, &pair[at], start, 0);
        libgcc_synchronize(calls);
    }
    return pair[0].object.next == &pair[1].object;
}

void libgcc_remove_placeholders(const libgcc_calls *calls, libgcc_placeholder pair[2])
{
    for (size_t at = 0; at < 2; at++)
        calls->remove(&pair[at].frames);
}

/* `record` is what libgcc has just found in the placeholder. */
static bool has_list_layout(const libgcc_placeholder *probed, const void *record)
{
    const libgcc_object *object = &probed->object;
    const libgcc_index *index = object->index;
    return record && object->next != object && object->start == probed->frames.start &&
           (object->flags & LIBGCC_FLAG_BITS) == LIBGCC_IS_INDEXED &&
           index->frames == &probed->frames && index->count == 1 && index->records[0] == record;
}

/* Registers one byte of the first page, where no code is. False if that has no effect, or if
 * `known`, which may be NULL, is the same copy. */
static bool probe(libgcc_calls *calls, const libgcc_calls *known)
{
    static atomic_uint probes;
    uint64_t start = 2 + probes++ % 4000;
    libgcc_placeholder probed, pair[2];
    void *bases[3];
    add_placeholder(calls, &probed, start, 1);
    const void *record = calls->find(start, bases);
    calls->has_list = has_list_layout(&probed, record);
    bool is_known = known && known->find(start, bases);
    if (calls->has_list) {
        calls->has_list = libgcc_add_placeholders(calls, pair, start);
        libgcc_remove_placeholders(calls, pair);
    }
    calls->remove(&probed.frames);
    return record == &probed.frames.length && !is_known;
}

/* The libunwind that profilers link takes over throws and walks, and leaves libgcc the rest. */
static bool is_from_one_module(const libgcc_calls *calls)
{
    loaded_module adds, walks;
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
