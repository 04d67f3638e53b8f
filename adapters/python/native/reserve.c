#include "release.h"

#include "reserve.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    LIMIT_COUNT = 2,
    FOR_TRACEBACK = 2 << 20, /* Python's allocator takes 1 MiB at a time */
    FOR_ANY_SNAPSHOT = 16 << 20,
    /* The ledger takes a sixteenth of the heap, and the writer less. */
    SHARE_OF_LIMIT = 16
};

typedef struct region {
    _Atomic(void *) start; /* NULL while it is given up */
    size_t size;
} region;

static const int resources[LIMIT_COUNT] = {RLIMIT_AS, RLIMIT_DATA};
static struct rlimit own_limits[LIMIT_COUNT];
static region for_traceback = {.size = FOR_TRACEBACK}, for_snapshot = {.size = FOR_ANY_SNAPSHOT};
static PyMemAllocatorEx wrapped;

/* Only a writable mapping counts as data. */
static void set_aside(region *region)
{
    void *start = mmap(NULL, region->size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    atomic_store(&region->start, start == MAP_FAILED ? NULL : start);
}

static void give_up(region *region)
{
    void *start = atomic_exchange(&region->start, NULL);
    if (start)
        munmap(start, region->size);
}

/* A traceback keeps the locals of the calls that an error ends, and those may hold the leak. With
 * no memory for one, they would be freed before the snapshot. Every failure of Python's allocators
 * ends up in the raw one, which serves few requests otherwise, so that one is watched. */
static void *checked(void *block)
{
    if (!block)
        give_up(&for_traceback);
    return block;
}

static void *checked_malloc(void *context, size_t size)
{
    return checked(wrapped.malloc(context, size));
}

static void *checked_calloc(void *context, size_t count, size_t size)
{
    return checked(wrapped.calloc(context, count, size));
}

static void *checked_realloc(void *context, void *block, size_t size)
{
    return checked(wrapped.realloc(context, block, size));
}

static void read_limits(void)
{
    for (size_t at = 0; at < LIMIT_COUNT; at++)
        getrlimit(resources[at], &own_limits[at]);
}

void reserve_begin(void)
{
    read_limits();
    rlim_t lowest = Py_MIN(own_limits[0].rlim_max, own_limits[1].rlim_max);
    if (lowest != RLIM_INFINITY)
        for_snapshot.size += lowest / SHARE_OF_LIMIT;
    set_aside(&for_traceback);
    set_aside(&for_snapshot);
    PyMem_GetAllocator(PYMEM_DOMAIN_RAW, &wrapped);
    PyMem_SetAllocator(PYMEM_DOMAIN_RAW,
                       &(PyMemAllocatorEx){wrapped.ctx, checked_malloc, checked_calloc,
                                           checked_realloc, wrapped.free});
}

void reserve_open(void)
{
    give_up(&for_traceback);
    give_up(&for_snapshot);
    read_limits();
    for (size_t at = 0; at < LIMIT_COUNT; at++)
        if (own_limits[at].rlim_cur < own_limits[at].rlim_max)
            setrlimit(resources[at],
                      &(struct rlimit){own_limits[at].rlim_max, own_limits[at].rlim_max});
}

void reserve_close(void)
{
    for (size_t at = 0; at < LIMIT_COUNT; at++)
        if (own_limits[at].rlim_cur < own_limits[at].rlim_max)
            setrlimit(resources[at], &own_limits[at]);
    set_aside(&for_traceback);
    set_aside(&for_snapshot);
}
