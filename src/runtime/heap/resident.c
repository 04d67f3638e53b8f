/* The process's resident memory. getrusage gives only its peak, so the figure comes from /proc. */
#include <jitlamp/heap.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The file is one line of counts of pages, and the second is of the resident ones. */
static uint64_t read_resident_pages(void)
{
    char line[128] = "";
    int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    const char *second = read(file, line, sizeof line - 1) > 0 ? strchr(line, ' ') : NULL;
    close(file);
    return second ? strtoull(second, NULL, 10) : 0;
}

uint64_t jitlamp_heap_resident_bytes(void)
{
    int before = errno;
    uint64_t bytes = read_resident_pages() * (uint64_t)sysconf(_SC_PAGESIZE);
    errno = before;
    return bytes;
}
