#include "containers/pages.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    PAGE = 4 << 10,
    FEW_PAGES = 8 * PAGE,
    HUGE_PAGE = 2 << 20
};

void pages_populate(void *block, size_t bytes)
{
    size_t slack = (uintptr_t)block % PAGE;
    if (block && bytes >= FEW_PAGES)
        madvise((char *)block - slack, bytes + slack, MADV_POPULATE_WRITE);
}

void *pages_allocate(size_t bytes)
{
    if (bytes < HUGE_PAGE) {
        void *small = malloc(bytes ? bytes : 1);
        pages_populate(small, bytes);
        return small ? memset(small, 0, bytes) : NULL;
    }
    void *block = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        return NULL;
    madvise(block, bytes, MADV_HUGEPAGE);
    return block;
}

void pages_release(void *block, size_t bytes)
{
    if (bytes < HUGE_PAGE)
        free(block);
    else if (block)
        munmap(block, bytes);
}
