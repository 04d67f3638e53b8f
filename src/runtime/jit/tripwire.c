/* The new debugger has loaded every listed object, announced or not, and we must not merge those
 * away in silence. Its breakpoint looks like the old one's, but walking the list leaves a trace:
 * the first anchor's object ends on a page that nothing else reads, and a page that has been read
 * no longer faults. The page after it belongs to no object, and tells a walk from a dump of all
 * memory, such as gcore's.
 *
 * Only mmap, madvise and getrusage are used, which a sandboxed host is likely to allow. */
#include "runtime/jit/tripwire.h"

#include "runtime/jit/list.h"

#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* No debugger detaches and attaches faster, so a busy host does not probe. */
enum {
    SHORTEST_ABSENCE_MS = 15
};

static uint8_t *wire_pages; /* the object's start, its end, and the control */
static size_t page_size;
static const uint8_t *plain_object;
static int64_t last_call_ms;

static int64_t now_ms(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void map_pages(void)
{
    page_size = (size_t)sysconf(_SC_PAGESIZE);
    void *mapped =
        mmap(NULL, 3 * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return;
    wire_pages = mapped;
    madvise(wire_pages, 3 * page_size, MADV_NOHUGEPAGE);
    plain_object = list_first_anchor.symfile_addr;
    uint8_t *object = wire_pages + page_size - offsetof(empty_object, names);
    memcpy(object, plain_object, offsetof(empty_object, names));
    __atomic_store_n(&list_first_anchor.symfile_addr, object, __ATOMIC_RELEASE);
}

void tripwire_set(void)
{
    if (!wire_pages)
        map_pages();
    if (wire_pages)
        madvise(wire_pages + page_size, 2 * page_size, MADV_DONTNEED);
    last_call_ms = now_ms();
}

static bool was_read(const volatile uint8_t *page)
{
    struct rusage before = {0};
    struct rusage after = {0};
    getrusage(RUSAGE_THREAD, &before);
    (void)*page;
    getrusage(RUSAGE_THREAD, &after);
    return after.ru_minflt == before.ru_minflt;
}

bool tripwire_was_crossed(void)
{
    int64_t absence = now_ms() - last_call_ms;
    last_call_ms += absence;
    if (!wire_pages || absence < SHORTEST_ABSENCE_MS)
        return false;
    bool crossed = was_read(wire_pages + page_size) && !was_read(wire_pages + 2 * page_size);
    tripwire_set();
    return crossed;
}

void tripwire_remove(void)
{
    if (!wire_pages)
        return;
    __atomic_store_n(&list_first_anchor.symfile_addr, plain_object, __ATOMIC_RELEASE);
    munmap(wire_pages, 3 * page_size);
    wire_pages = NULL;
}
